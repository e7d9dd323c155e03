-- The owners in table $1 who are new, gone or changed, or null if that is all of them, and how many
-- rows they have now. $2 and $3 are JSON arrays of the owners and checksums in the other database.
WITH compared AS (
    SELECT owner, row_count, new.checksum IS DISTINCT FROM stored.checksum AS differs
    FROM (FROM _recsys_checksums WHERE table_name = $1) AS new
    FULL JOIN (
        SELECT unnest($2::JSON::VARCHAR[]) AS owner, unnest($3::JSON::BIGINT[]) AS checksum
    ) AS stored USING (owner)
)
SELECT
    CASE WHEN NOT bool_and(differs)
        THEN to_json(coalesce(list(owner) FILTER (differs), []))::VARCHAR
    END,
    coalesce(sum(row_count) FILTER (differs), 0)
FROM compared;
