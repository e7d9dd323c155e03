-- For listens and plays together, for ratings and for friendships: how many of the release's
-- sampled pairs the new sample would hold, and how many of those it lacks.
WITH reach AS (SELECT kind, min(share) AS reach FROM samples WHERE run_id = 0 GROUP BY kind),
pairs AS (
    SELECT kind, bool_or(run_id = $live) AS was, bool_or(run_id = 0) AS stays
    FROM samples LEFT JOIN reach USING (kind)
    WHERE run_id IN (0, $live) AND position < coalesce(reach, 1)
    GROUP BY kind, user_id, other_id
)
SELECT kind, count(*), count(*) FILTER (NOT stays) FROM pairs WHERE was GROUP BY kind
