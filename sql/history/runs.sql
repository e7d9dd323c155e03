-- The latest runs, newest first.
SELECT run_id, status, date_trunc('second', started_at) AS started_at,
       round(epoch(finished_at - started_at), 1) AS seconds, peak_memory_mb,
       (accuracy ->> 'ndcg')::DOUBLE AS ndcg, (accuracy ->> 'popular_ndcg')::DOUBLE AS popular_ndcg,
       error, kind
FROM runs
ORDER BY run_id DESC
LIMIT ?
