-- The users, or whatever the first key is, whose incoming rows are not just their stored ones.
-- A checksum finds them in a fraction of the time of a join.
CREATE OR REPLACE TEMP TABLE differing AS
SELECT part FROM (
    SELECT hash({key}) AS part, 1 AS sign, hash(hash({columns})) AS checksum FROM incoming
    UNION ALL
    SELECT hash({key}), -1, hash(hash({columns})) FROM {table}
)
GROUP BY part
HAVING max(sign) = 1 AND sum(sign * (checksum >> 1)::BIGINT) <> 0;
