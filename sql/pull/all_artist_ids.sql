SELECT artist_id FROM artists
UNION ALL SELECT artist_id FROM listens
UNION ALL SELECT artist_id FROM plays
UNION ALL SELECT artist_id FROM ratings
