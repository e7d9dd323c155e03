-- For each user and artist: the state that holds, the day it was given, and the number of skips.
SELECT u.position, a.position, max(state), max(day), sum(skips)
FROM (
    SELECT user_id, artist_id, CASE kind WHEN 'follow' THEN 2 WHEN 'like' THEN 1 ELSE -1 END AS state,
           if(isfinite(given_at), epoch(given_at) / 86400, NULL) AS day, NULL AS skips
    FROM latest_feedback WHERE kind <> 'clear'
    UNION ALL
    SELECT user_id, artist_id, NULL, NULL, 1 FROM feedback WHERE kind = 'skip'
)
JOIN user_positions u ON u.id = user_id
JOIN artist_positions a ON a.id = artist_id
GROUP BY u.position, a.position
