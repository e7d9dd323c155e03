-- For each user and artist, the best rank in one outside list.
SELECT u.position, a.position, min(rank)
FROM outside_lists
JOIN user_positions u ON u.id = user_id
JOIN artist_positions a ON a.id = artist_id
WHERE list_name = {name}
GROUP BY u.position, a.position
