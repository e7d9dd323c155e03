-- Lists whose ranks are not exactly 1 to n, judged by their ends and two sums.
SELECT owner_id
FROM (
    SELECT {owner} AS owner_id, {sublist} AS sublist,
           count(*)::HUGEINT AS n, min(rank) AS first, max(rank) AS last,
           sum(rank) AS total, sum(rank::BIGINT * rank) AS squares
    FROM {table}
    GROUP BY ALL
)
WHERE n > 0 AND (first, last, 2 * total, 6 * squares)
    IS DISTINCT FROM (1, n, n * (n + 1), n * (n + 1) * (2 * n + 1))
