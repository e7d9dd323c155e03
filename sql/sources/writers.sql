-- PostgreSQL. The open transactions that have written to a table that this one has read.
-- Autovacuum is not among them: it takes this lock on a table's indexes only.
SELECT theirs.virtualtransaction
FROM pg_locks AS theirs
JOIN pg_locks AS ours USING (database, relation)
JOIN pg_class ON pg_class.oid = relation AND relkind IN ('r', 'p') AND relnamespace <> 'pg_catalog'::regnamespace
WHERE ours.pid = pg_backend_pid() AND theirs.mode = 'RowExclusiveLock'
