-- An artist's influence set: every artist that has it among their nearest.
SELECT n.rank, n.neighbor_id, a.name, n.similarity
FROM artist_reverse_neighbors n
LEFT JOIN artists a ON a.artist_id = n.neighbor_id
WHERE n.artist_id = $artist_id
ORDER BY n.rank
