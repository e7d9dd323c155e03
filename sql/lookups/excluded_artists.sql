-- The artists that one user has seen or must not be shown, and the user's groups.
SELECT coalesce(list(artist_id), []),
       (SELECT coalesce(list(group_name), []) FROM user_groups WHERE user_id = $1)
FROM (
    SELECT artist_id FROM blocked_artists WHERE user_id = $1
    UNION SELECT artist_id FROM dislikes WHERE user_id = $1
    UNION SELECT artist_id FROM listens WHERE user_id = $1
    UNION SELECT artist_id FROM plays WHERE user_id = $1
    UNION SELECT artist_id FROM ratings WHERE user_id = $1
)
