-- How many artists could be offered to someone who knows the artists $1 and is in the groups $2.
SELECT count(*) FROM artists
WHERE artist_id NOT IN (
    SELECT unnest($1::VARCHAR[])
    UNION ALL FROM globally_blocked_artists
    UNION ALL SELECT artist_id FROM group_blocked_artists
        WHERE list_contains($2::VARCHAR[], group_name)
)
