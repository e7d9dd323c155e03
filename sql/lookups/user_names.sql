SELECT user_id, max(name) FROM users WHERE user_id IN (SELECT unnest($1::VARCHAR[])) GROUP BY user_id
