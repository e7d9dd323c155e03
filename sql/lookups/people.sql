-- The names of one user's declared friends, and of some other users.
WITH people AS (
    SELECT if(user_id = $1, friend_id, user_id) AS user_id, true AS declared
    FROM trust_edges
    WHERE (user_id = $1 OR friend_id = $1) AND user_id <> friend_id
    UNION ALL
    SELECT unnest($2::VARCHAR[]), false
)
SELECT user_id, max(name), bool_or(declared)
FROM people LEFT JOIN users USING (user_id)
GROUP BY user_id
ORDER BY user_id
