-- The outcomes of the latest releases that have any, newest first. Older versions of recsys
-- counted the main list alone, in `outcomes`.
WITH counts AS (
    SELECT o.*, shelf, shown, shown_played FROM outcomes o
    LEFT JOIN (FROM surface_outcomes WHERE shelf IS NULL) USING (run_id, source)
    UNION ALL
    FROM surface_outcomes WHERE shelf IS NOT NULL
)
SELECT run_id, date_trunc('second', started_at) AS started_at, source, users, listed, played,
       chart_played, round(played / nullif(chart_played, 0), 2) AS lift, shelf, shown, shown_played
FROM counts
LEFT JOIN runs USING (run_id)
QUALIFY dense_rank() OVER (ORDER BY run_id DESC) <= ?
ORDER BY run_id DESC, shelf NULLS FIRST, listed DESC, source
