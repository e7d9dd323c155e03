SELECT id AS artist_id, name
FROM artist_positions
LEFT JOIN (SELECT artist_id AS id, max(name) AS name FROM artists GROUP BY artist_id) USING (id)
ORDER BY position
