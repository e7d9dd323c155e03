-- A chart in the columns of a user's list, less the artists $1 and what the groups $2 bar.
-- If $2 is null, that is every group.
WITH known AS (SELECT unnest($1::VARCHAR[]) AS id)
SELECT (row_number() OVER (ORDER BY c.rank))::INTEGER AS rank, artist_id, name,
       c.{score}::FLOAT AS score, '{chart}' AS source
FROM {chart}_artists c
LEFT JOIN artists USING (artist_id)
WHERE artist_id NOT IN (
    FROM known
    UNION ALL SELECT artist_id FROM artist_aliases WHERE alias_id IN (FROM known)
    UNION ALL SELECT artist_id FROM group_blocked_artists
        WHERE $2::VARCHAR[] IS NULL OR list_contains($2::VARCHAR[], group_name)
)
ORDER BY c.rank
