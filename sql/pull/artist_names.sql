-- An artist with no name of its own takes that of an alias.
SELECT id AS artist_id, coalesce(own.name, borrowed.name) AS name
FROM artist_positions
LEFT JOIN (SELECT artist_id AS id, max(name) AS name FROM artists GROUP BY 1) own USING (id)
LEFT JOIN (
    SELECT r.artist_id AS id, max(name) AS name
    FROM resolved_aliases r JOIN artists ON artists.artist_id = alias_id GROUP BY 1
) borrowed USING (id)
ORDER BY position
