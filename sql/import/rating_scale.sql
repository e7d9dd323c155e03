-- The top of a usual scale that the ratings fill, bar a few that are far off it or very rare.
SELECT top::DOUBLE
FROM (SELECT rating, count(*) AS n FROM {rows} WHERE verdict IS NULL GROUP BY rating)
CROSS JOIN (VALUES (5), (10), (100)) AS scales(top),
LATERAL (SELECT greatest(-rating, rating - top) AS beyond)
GROUP BY top
HAVING sum(n) FILTER (beyond <= 0) >= 5 AND max(rating) FILTER (beyond <= 0) >= 0.6 * top AND (
    sum(n) FILTER (beyond > 0) <= greatest(1, sum(n) / 5) AND min(beyond) FILTER (beyond > 0) > top
    OR sum(n) FILTER (beyond > 0) <= least(sum(n) / 200, sum(n) FILTER (rating = top) / 20)
        AND sum(n) FILTER (rating = top) >= sum(n) / 20
)
ORDER BY top
LIMIT 1;
