-- "Fans also like": an artist's nearest neighbours, with names.
SELECT n.rank, n.neighbor_id, a.name, n.similarity
FROM artist_neighbors n
LEFT JOIN artists a ON a.artist_id = n.neighbor_id
WHERE n.artist_id = $artist_id
ORDER BY n.rank
