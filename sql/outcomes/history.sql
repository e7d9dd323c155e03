-- The outcomes of the latest releases that have any, newest first.
SELECT run_id, date_trunc('second', started_at) AS started_at, source, users, listed, played,
       chart_played, round(played / nullif(chart_played, 0), 2) AS lift
FROM outcomes
LEFT JOIN runs USING (run_id)
QUALIFY dense_rank() OVER (ORDER BY run_id DESC) <= ?
ORDER BY run_id DESC, listed DESC, source
