-- Compares once, into a file, which takes less memory than a table. Counts new and changed keys.
COPY changes TO {path} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0);
CREATE OR REPLACE TEMP VIEW changes AS FROM read_parquet({path});
SELECT count(*) - count(row_id), count(row_id) FROM changes;
