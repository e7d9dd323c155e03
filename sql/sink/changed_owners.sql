-- The owners in table $1 who are new, gone or changed, and how many rows they have now.
-- $2 and $3 are JSON arrays of the owners and checksums in the other database.
SELECT to_json(coalesce(list(owner), []))::VARCHAR, coalesce(sum(row_count), 0)
FROM (FROM _recsys_checksums WHERE table_name = $1) AS new
FULL JOIN (
    SELECT unnest($2::JSON::VARCHAR[]) AS owner, unnest($3::JSON::BIGINT[]) AS checksum
) AS stored USING (owner)
WHERE new.checksum IS DISTINCT FROM stored.checksum;
