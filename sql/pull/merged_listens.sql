-- Repeated pairs are summed, and each single play adds one.
SELECT user_id, artist_id, sum(play_count)
FROM (
    SELECT user_id, artist_id, play_count FROM listens
    UNION ALL
    SELECT user_id, artist_id, 1 FROM plays
)
GROUP BY user_id, artist_id
