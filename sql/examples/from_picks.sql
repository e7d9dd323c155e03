-- A list for someone who has only picked the artists $picks, and is in the groups $groups.
-- Each pick votes for its similar artists, and they for theirs. Votes count for more where an
-- artist is in many users' lists, and the chart fills what is left. `listed` is the same for
-- everyone and reads all the lists, so a busy app would store it once for each release.
WITH picks AS (
    SELECT DISTINCT coalesce(artist_id, id) AS artist_id
    FROM (SELECT unnest($picks::VARCHAR[]) AS id) LEFT JOIN artist_aliases ON alias_id = id
),
near AS (
    SELECT neighbor_id AS artist_id, similarity AS votes
    FROM similar_artists JOIN picks USING (artist_id)
    WHERE similarity > 0
),
votes AS (
    SELECT artist_id, votes FROM near
    UNION ALL SELECT neighbor_id, votes * similarity FROM near JOIN similar_artists USING (artist_id)
    UNION ALL SELECT artist_id, 0 FROM popular_artists
),
listed AS (SELECT artist_id, count(*) AS lists FROM recommendations GROUP BY artist_id)
SELECT artist_id, name, sum(votes) * pow(1 + coalesce(lists, 0), 0.75) AS score
FROM votes LEFT JOIN listed USING (artist_id) LEFT JOIN artists USING (artist_id)
WHERE artist_id NOT IN (SELECT artist_id FROM picks)
  AND artist_id NOT IN (SELECT artist_id FROM group_blocked_artists WHERE group_name = ANY($groups))
GROUP BY artist_id, name, lists
ORDER BY score DESC, lists DESC NULLS LAST, artist_id
LIMIT 20
