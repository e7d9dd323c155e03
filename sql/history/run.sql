-- All that is recorded of one run.
SELECT to_json(runs), (
    SELECT to_json(list(s ORDER BY s.started_at)) FROM run_stages s WHERE s.run_id = runs.run_id
)
FROM runs
WHERE run_id = ?
