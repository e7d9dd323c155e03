SELECT s.rank, s.artist_id, a.name, s.score, s.seed_artist_id, seed.name AS seed_name
FROM shelves s
LEFT JOIN artists a ON a.artist_id = s.artist_id
LEFT JOIN artists seed ON seed.artist_id = s.seed_artist_id
WHERE s.user_id = $1 AND s.shelf = $2
ORDER BY s.rank
