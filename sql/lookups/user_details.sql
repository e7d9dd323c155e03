-- Whether user $1 has opted out of friends, and whether the warehouse knows them at all.
SELECT
    EXISTS (FROM blocked_friends WHERE user_id = $1 AND friend_id IS NULL),
    EXISTS (FROM users WHERE user_id = $1)
    OR EXISTS (FROM user_groups WHERE user_id = $1)
    OR EXISTS (FROM trust_edges WHERE user_id = $1 OR friend_id = $1)
    OR EXISTS (FROM listens WHERE user_id = $1)
    OR EXISTS (FROM plays WHERE user_id = $1)
    OR EXISTS (FROM ratings WHERE user_id = $1)
