-- PostgreSQL. Every relation in the schema, with the name of its partition, or ''.
SELECT relation.relname, coalesce(max(partition.relname::text), '')
FROM pg_class AS relation
JOIN pg_namespace ON pg_namespace.oid = relation.relnamespace
LEFT JOIN pg_inherits ON inhparent = relation.oid
LEFT JOIN pg_class AS partition ON partition.oid = inhrelid AND partition.relkind = 'r'
WHERE nspname = :schema
GROUP BY 1
