-- PostgreSQL. The statements that are still needed to close the internal tables to the app.
--
-- The partitions of version 0.2 hold the rows of the published tables, but have neither their
-- policies nor their grants: they got the schema's default privileges. The checksums name every
-- user, which matters once a policy hides users from each other.
WITH tables AS (
    SELECT pg_class.*, format('%I.%I', nspname, relname) AS full_name
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = :schema AND relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')
), partitions AS (
    SELECT * FROM tables WHERE relispartition AND starts_with(relname, '_recsys_')
), private AS (
    SELECT * FROM partitions
    UNION ALL
    SELECT * FROM tables
    WHERE relname = '_recsys_checksums' AND EXISTS (SELECT FROM tables WHERE relrowsecurity)
), revocations AS (
    -- Roles for backups and replication read the partitions directly, and no policy binds them.
    SELECT DISTINCT format(
        'REVOKE ALL ON %s FROM %s CASCADE', full_name, coalesce(quote_ident(rolname), 'PUBLIC')
    ) AS statement
    FROM private
    CROSS JOIN aclexplode(relacl)
    LEFT JOIN pg_roles ON pg_roles.oid = grantee
    WHERE grantee <> relowner AND (rolbypassrls OR rolreplication) IS NOT TRUE
)
SELECT statement FROM (
    SELECT 1 AS step, string_agg(statement, '; ') AS statement FROM revocations HAVING count(*) > 0
    UNION ALL
    -- With no policy of its own, such a table then shows no row, whatever is granted later.
    SELECT 2, format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', full_name)
    FROM private
    WHERE NOT relrowsecurity AND EXISTS (
        SELECT FROM tables WHERE tables.relrowsecurity AND (
            tables.oid = pg_partition_root(private.oid)
            OR starts_with(private.relname, '_recsys_checksums')
        )
    )
    UNION ALL
    -- As for the plain tables. Vacuum would lock a standby's readers out to shorten the file.
    SELECT 3, format('ALTER TABLE %s SET (vacuum_truncate = false)', full_name)
    FROM partitions
    WHERE 'vacuum_truncate' NOT IN (SELECT option_name FROM pg_options_to_table(reloptions))
) AS steps
ORDER BY step
