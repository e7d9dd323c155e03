-- Whether artist $1 is blocked for everyone, and how many users have played or rated it.
SELECT EXISTS (FROM blocked_artists WHERE artist_id = $1 AND user_id IS NULL), count(DISTINCT user_id)
FROM (
    SELECT user_id FROM listens WHERE artist_id = $1
    UNION ALL SELECT user_id FROM plays WHERE artist_id = $1
    UNION ALL SELECT user_id FROM ratings WHERE artist_id = $1
)
