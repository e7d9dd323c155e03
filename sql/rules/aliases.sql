-- Each alias with the artist at the end of its chain. An alias in a cycle has no row.
CREATE OR REPLACE TEMP TABLE resolved_aliases AS
WITH RECURSIVE chains AS (
    SELECT alias_id, artist_id FROM artist_aliases
    WHERE artist_id NOT IN (SELECT alias_id FROM artist_aliases)
    UNION
    SELECT a.alias_id, c.artist_id FROM artist_aliases a JOIN chains c ON c.alias_id = a.artist_id
)
SELECT alias_id, min(artist_id) AS artist_id, max(artist_id) AS other_id FROM chains GROUP BY alias_id;

CREATE OR REPLACE TEMP MACRO with_aliases_resolved(source) AS TABLE
SELECT t.* REPLACE (coalesce(r.artist_id, t.artist_id) AS artist_id)
FROM query_table(source) t LEFT JOIN resolved_aliases r ON r.alias_id = t.artist_id;
