-- The first artists on each shelf of a few users, by name. The same seed draws the same users.
WITH drawn AS (
    SELECT user_id FROM shelves GROUP BY user_id ORDER BY hash(user_id, $seed), user_id LIMIT $count
)
SELECT user_id, shelf,
       coalesce(seed.name, 'Artist ' || s.seed_artist_id) AS seed_artist,
       coalesce(listed.name, 'Artist ' || s.artist_id) AS artist
FROM shelves s
JOIN drawn USING (user_id)
LEFT JOIN artists listed ON listed.artist_id = s.artist_id
LEFT JOIN artists seed ON seed.artist_id = s.seed_artist_id
WHERE rank <= $shown
ORDER BY user_id, list_position($order::VARCHAR[], shelf), shelf, rank
