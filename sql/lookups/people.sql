-- User $1's declared friends and the other users $2, with their names. For the others, also the
-- friends that they share with $1: how many, and up to three who have not opted out.
WITH others AS (SELECT unnest($2::VARCHAR[]) AS user_id),
edges AS MATERIALIZED (
    SELECT user_id, friend_id FROM trust_edges WHERE user_id IN (FROM others UNION SELECT $1)
    UNION
    SELECT friend_id, user_id FROM trust_edges WHERE friend_id IN (FROM others UNION SELECT $1)
),
declared AS (SELECT friend_id AS user_id FROM edges WHERE user_id = $1 AND friend_id <> $1),
people AS (
    SELECT user_id, max(name) AS name, bool_or(declared) AS declared
    FROM (SELECT *, true AS declared FROM declared UNION ALL SELECT *, false FROM others)
    LEFT JOIN users USING (user_id)
    GROUP BY user_id
),
mutual AS (
    SELECT t.user_id, count(*) AS friends, min(coalesce(p.name, p.user_id), 3) FILTER (
        p.user_id NOT IN (
            SELECT user_id FROM blocked_friends WHERE friend_id IS NULL AND user_id IS NOT NULL
        )
    ) AS names
    FROM edges t JOIN people p ON p.user_id = t.friend_id AND p.declared
    WHERE t.user_id IN (FROM others)
    GROUP BY t.user_id
)
SELECT user_id, name, declared, coalesce(friends, 0), array_to_string(names, ', ')
FROM people LEFT JOIN mutual USING (user_id)
ORDER BY user_id
