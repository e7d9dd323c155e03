SELECT user_id, artist_id, epoch(max(played_at))
FROM (
    SELECT user_id, artist_id, last_played_at AS played_at FROM listens
    UNION ALL
    SELECT user_id, artist_id, played_at FROM plays
)
GROUP BY user_id, artist_id
