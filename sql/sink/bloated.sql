-- PostgreSQL. Those of the named tables, or their partitions, that hold many deleted rows.
SELECT format('%I.%I', schemaname, statistics.relname)
FROM pg_stat_user_tables AS statistics
JOIN pg_class AS storage ON storage.oid = relid AND storage.relkind = 'r'
JOIN pg_class AS named ON named.oid = coalesce(pg_partition_root(relid), relid)
WHERE schemaname = :schema AND named.relname = ANY(:names)
    AND pg_has_role(storage.relowner, 'USAGE')
    AND n_dead_tup > 1000 + storage.reltuples / 2
