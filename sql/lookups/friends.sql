SELECT 'suggested' AS source, rank, friend_id, score FROM friend_suggestions WHERE user_id = $user_id
UNION ALL
SELECT 'inferred', NULL, if(user_id = $user_id, friend_id, user_id) AS other, max(score)
FROM inferred_trust_edges
WHERE user_id = $user_id OR friend_id = $user_id
GROUP BY other
ORDER BY source DESC, rank, score DESC, friend_id
