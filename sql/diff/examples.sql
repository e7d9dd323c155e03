-- The first tens of a few users for whom they differ, side by side. The users are chosen by hash, so
-- they are typical, and tend to recur from one comparison to the next. A screen shows five ranks.
WITH chosen AS (
    SELECT user_id FROM overlaps_by_user WHERE differs_from IS NOT NULL
    ORDER BY had = 0 OR has = 0, differs_from > 5, hash(user_id), user_id
    LIMIT $most
)
SELECT user_id, rank,
       max(coalesce(name, artist_id)) FILTER (side = 'before'),
       max(coalesce(name, artist_id)) FILTER (side = 'after')
FROM first_tens JOIN chosen USING (user_id) LEFT JOIN artist_names USING (artist_id)
GROUP BY ALL
ORDER BY user_id, rank
