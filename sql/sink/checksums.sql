-- A checksum of each owner's rows, in any order. $1 is the table's name and $2 its column names.
-- Should DuckDB change its hash, every row is sent once more.
INSERT INTO _recsys_checksums
SELECT $1, {owner}, (hash($2, sum(hash(hash({columns})))) >> 1)::BIGINT, count(*)
FROM ({rows})
GROUP BY 2;
