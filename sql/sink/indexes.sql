-- PostgreSQL. A table's indexes: whether each is unique, and its definition from USING on.
SELECT indisunique, substring(pg_get_indexdef(indexrelid) FROM ' USING .*')
FROM pg_index WHERE indrelid = CAST(:table AS regclass)
