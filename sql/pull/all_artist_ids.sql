SELECT artist_id FROM artists
UNION ALL SELECT artist_id FROM listens
UNION ALL SELECT artist_id FROM plays
UNION ALL SELECT artist_id FROM ratings
UNION ALL SELECT artist_id FROM artist_tags
UNION ALL SELECT artist_id FROM artist_debuts
