SELECT user_id FROM users
UNION ALL SELECT user_id FROM user_groups
UNION ALL SELECT user_id FROM listens
UNION ALL SELECT user_id FROM plays
UNION ALL SELECT user_id FROM ratings
UNION ALL SELECT user_id FROM trust_edges
UNION ALL SELECT friend_id FROM trust_edges
