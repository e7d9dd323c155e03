-- The last run and the last refresh, the older first.
SELECT run_id, kind, status, started_at, error
FROM runs
QUALIFY run_id = max(run_id) OVER (PARTITION BY kind)
ORDER BY run_id
