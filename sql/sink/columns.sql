-- PostgreSQL. A table's columns and their types.
SELECT attname, replace(format_type(atttypid, NULL), ' without time zone', '')
FROM pg_attribute WHERE attrelid = CAST(:table AS regclass) AND attnum > 0 AND NOT attisdropped
