-- How many staged rows have each kind of verdict.
SELECT CASE WHEN verdict IS NULL THEN 'valid' ELSE split_part(verdict, chr(10), 1) END, count(*)
FROM read_parquet(?)
GROUP BY ALL
ORDER BY ALL;
