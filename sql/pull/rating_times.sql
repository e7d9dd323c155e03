SELECT user_id, artist_id, epoch(max(rated_at)) FROM ratings GROUP BY user_id, artist_id
