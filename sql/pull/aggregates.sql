-- For each user and artist: the table's declared values. An alias has its artist's position, so
-- their rows are aggregated together. Ids that have no position drop out.
SELECT user_position, artist_position, {values}
FROM (
    SELECT t.*, true AS is_latest, u.position AS user_position, a.position AS artist_position
    FROM {table} t
    JOIN user_positions u ON u.id = t.user_id
    JOIN artist_positions a ON a.id = t.artist_id
)
GROUP BY user_position, artist_position
