-- A list for someone who has only picked the artists $picks, and is in the groups $groups.
-- Each pick votes for its similar artists and, more weakly, for theirs. The chart fills up.
WITH picks AS (
    SELECT DISTINCT coalesce(artist_id, id) AS artist_id
    FROM (SELECT unnest($picks::VARCHAR[]) AS id) LEFT JOIN artist_aliases ON alias_id = id
),
near AS (
    SELECT neighbor_id AS artist_id, similarity AS votes
    FROM similar_artists JOIN picks USING (artist_id)
),
votes AS (
    FROM near
    UNION ALL SELECT neighbor_id, 0.2 * votes * similarity
        FROM near JOIN similar_artists USING (artist_id)
    UNION ALL SELECT artist_id, 0.001 / rank FROM popular_artists
)
SELECT artist_id, name, sum(votes) AS score
FROM votes LEFT JOIN artists USING (artist_id)
WHERE artist_id NOT IN (FROM picks) AND artist_id NOT IN (
    SELECT artist_id FROM group_blocked_artists
    WHERE group_name IN (SELECT unnest($groups::VARCHAR[]))
)
GROUP BY ALL
ORDER BY score DESC, artist_id
LIMIT 20
