-- Each alias, with the artist at the end of its chain. UNION ends a cycle.
WITH RECURSIVE chains AS (
    SELECT alias_id, artist_id FROM artist_aliases
    UNION SELECT c.alias_id, a.artist_id FROM chains c JOIN artist_aliases a ON a.alias_id = c.artist_id
)
SELECT alias_id, artist_id FROM chains WHERE artist_id NOT IN (SELECT alias_id FROM artist_aliases)
