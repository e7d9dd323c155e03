-- The artists that one user has seen or must not be shown.
SELECT artist_id FROM blocked_artists WHERE user_id = $1
UNION SELECT artist_id FROM listens WHERE user_id = $1
UNION SELECT artist_id FROM plays WHERE user_id = $1
UNION SELECT artist_id FROM ratings WHERE user_id = $1
