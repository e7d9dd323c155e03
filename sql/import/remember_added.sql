-- Returns a row if these listens were not added before.
INSERT INTO imported_files (table_name, digest, imported_at)
SELECT 'listens', $1, timezone('UTC', now()) WHERE $1 NOT IN (SELECT digest FROM imported_files)
RETURNING digest;
