-- The blocks that keep artist $2 from user $1.
FROM blocked_artists WHERE artist_id = $2 AND (user_id IS NULL OR user_id = $1)
