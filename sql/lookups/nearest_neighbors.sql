-- An artist's nearest neighbours by CFBIS, for a release that has no similar_artists.
SELECT n.rank, n.neighbor_id, a.name, n.similarity
FROM artist_neighbors n
LEFT JOIN artists a ON a.artist_id = n.neighbor_id
WHERE n.artist_id = $artist_id
ORDER BY n.rank
