-- "Fans also like": the most similar artists, with names.
SELECT n.rank, n.neighbor_id, a.name, n.similarity
FROM similar_artists n
LEFT JOIN artists a ON a.artist_id = n.neighbor_id
WHERE n.artist_id = $artist_id
ORDER BY n.rank
