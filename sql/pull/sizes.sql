-- Estimates of what a run's memory depends on. Ids need not be listed in users or artists.
SELECT approx_count_distinct(user_id), approx_count_distinct(artist_id),
       coalesce(avg(strlen(user_id)), 0), coalesce(avg(strlen(artist_id)), 0)
FROM (
    SELECT user_id, artist_id FROM listens
    UNION ALL SELECT user_id, artist_id FROM plays
    UNION ALL SELECT user_id, artist_id FROM ratings
    UNION ALL SELECT user_id, NULL FROM users
    UNION ALL SELECT NULL, artist_id FROM artists
)
