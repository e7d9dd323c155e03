-- Compares rows across three samples: the live release's, another release's and the new one.
WITH compared AS (FROM samples WHERE run_id IN (0, $live, $other)),
reach AS (SELECT source, min(share) AS reach FROM compared GROUP BY source),
counted AS (
    SELECT source,
           coalesce(sum(copies) FILTER (run_id = $live), 0) AS live,
           coalesce(sum(copies) FILTER (run_id = $other), 0) AS other,
           coalesce(sum(copies) FILTER (run_id = 0), 0) AS new
    FROM compared JOIN reach USING (source)
    WHERE position < reach
    GROUP BY source, user_id, other_id, value
)
SELECT source,
       count(*) FILTER (live > 0) AS live_rows,
       count(*) FILTER (live > 0 AND new >= 2 * live) AS doubled,
       count(*) FILTER (other <> live) AS brought,
       count(*) FILTER (other <> live AND sign(new - live) = sign(other - live)) AS remaining,
       count(*) FILTER (other <> new) AS since
FROM counted
GROUP BY source
