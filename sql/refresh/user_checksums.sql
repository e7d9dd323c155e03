-- For each user, a checksum of all the rows that are theirs, whatever their order. A friendship or
-- a dismissal belongs to both sides. A block alone does not make someone a user.
WITH entries(user_id, entry, makes_user) AS NOT MATERIALIZED (
    SELECT user_id, NULL::UBIGINT, true FROM users
    UNION ALL SELECT user_id, hash(1, artist_id, play_count, last_played_at), true FROM listens
    UNION ALL SELECT user_id, hash(2, artist_id, played_at), true FROM plays
    UNION ALL SELECT user_id, hash(3, artist_id, rating, rated_at), true FROM ratings
    UNION ALL SELECT user_id, hash(4, friend_id), true FROM trust_edges
    UNION ALL SELECT friend_id, hash(5, user_id), true FROM trust_edges
    UNION ALL SELECT user_id, hash(6, artist_id), false FROM blocked_artists
    UNION ALL SELECT user_id, hash(7, friend_id), false FROM blocked_friends
    UNION ALL SELECT friend_id, hash(8, user_id), false FROM blocked_friends
    UNION ALL SELECT user_id, hash(9, group_name), true FROM user_groups
)
SELECT user_id, coalesce(sum((hash(entry) >> 32)::BIGINT) FILTER (entry IS NOT NULL), 0)::BIGINT
    AS checksum
FROM entries
WHERE user_id IS NOT NULL
GROUP BY user_id
HAVING bool_or(makes_user)
