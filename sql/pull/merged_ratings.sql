-- Of repeated ratings the latest wins; those that tie, or have no time, are averaged.
SELECT user_id, artist_id, arg_max(rating, coalesce(rated_at, '-infinity'))
FROM (
    SELECT user_id, artist_id, rated_at, avg(rating) AS rating
    FROM with_aliases_resolved('ratings') GROUP BY ALL
)
GROUP BY user_id, artist_id
