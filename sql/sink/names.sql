-- PostgreSQL. Every relation in the schema, and whether recsys created it under this name. A plain
-- table says so by the name of a constraint, and one of version 0.2 by that of its partition.
SELECT relname, EXISTS (
    SELECT FROM pg_constraint
    WHERE conrelid = relation.oid AND contype = 'c'
        AND conname = CAST('_recsys_' || relation.relname AS name)
) OR EXISTS (
    SELECT FROM pg_inherits
    JOIN pg_class AS partition ON partition.oid = inhrelid AND partition.relkind = 'r'
    WHERE inhparent = relation.oid AND left(partition.relname, -8)
        = '_recsys_' || left(regexp_replace(relation.relname, '^_recsys_', ''), 40) || '_'
)
FROM pg_class AS relation
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = :schema
