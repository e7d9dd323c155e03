-- The users, or whatever the first key is, whose incoming rows are not just their stored ones, and
-- whether they differ in nothing but play counts. Checksums take a fraction of the time of a join.
CREATE OR REPLACE TEMP TABLE differing AS
SELECT part, sum(sign * (hash(uncounted) >> 1)::BIGINT) = 0 AS is_recount FROM (
    SELECT hash({key}) AS part, 1 AS sign, hash({uncounted}) AS uncounted, hash({columns}) AS whole
    FROM incoming UNION ALL
    SELECT hash({key}), -1, hash({uncounted}), hash({columns}) FROM {table}
)
GROUP BY part
HAVING max(sign) = 1 AND sum(sign * (hash(whole) >> 1)::BIGINT) <> 0;
