-- How many users have played or rated artist $1.
SELECT count(DISTINCT user_id)
FROM (
    SELECT user_id FROM listens WHERE artist_id = $1
    UNION ALL SELECT user_id FROM plays WHERE artist_id = $1
    UNION ALL SELECT user_id FROM ratings WHERE artist_id = $1
)
