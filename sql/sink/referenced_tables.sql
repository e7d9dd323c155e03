-- PostgreSQL. The schema's tables that foreign keys refer to, each with the names of those keys.
SELECT relname, string_agg(conname, ' or ' ORDER BY conname)
FROM pg_constraint
JOIN pg_class ON pg_class.oid = confrelid
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = :schema AND conparentid = 0
GROUP BY relname
