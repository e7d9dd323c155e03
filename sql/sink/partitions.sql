-- PostgreSQL. Every relation in the schema, with its partition if that is one of ours.
SELECT relation.relname, max(partition.relname::text)
FROM pg_class AS relation
JOIN pg_namespace ON pg_namespace.oid = relation.relnamespace
LEFT JOIN pg_inherits ON inhparent = relation.oid
LEFT JOIN pg_class AS partition
    ON partition.oid = inhrelid AND partition.relkind = 'r'
    AND starts_with(partition.relname, :prefix)
WHERE nspname = :schema
GROUP BY 1
