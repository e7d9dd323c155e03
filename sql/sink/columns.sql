-- PostgreSQL. A table's columns and their types.
SELECT attname, format_type(atttypid, NULL)
FROM pg_attribute WHERE attrelid = CAST(:table AS regclass) AND attnum > 0 AND NOT attisdropped
