-- The unpromoted impressions of the users whose ids hash lowest, so that a user stays in the sample
-- from run to run. Whole users are taken while they fit; one who alone is too large is passed over.
WITH sizes AS (
    SELECT user_id, count(*) AS size FROM impressions
    WHERE hash(user_id) <= {highest_hash}::UBIGINT
    GROUP BY user_id HAVING size <= {most_rows}
),
sampled AS (
    SELECT user_id FROM sizes QUALIFY sum(size) OVER (ORDER BY hash(user_id), user_id) <= {most_rows}
)
SELECT user AS user_id, artist AS artist_id, shown_at, position FROM shown
WHERE NOT is_promoted AND hash(shown.user_id) <= {highest_hash}::UBIGINT
  AND shown.user_id IN (FROM sampled)
ORDER BY ALL
