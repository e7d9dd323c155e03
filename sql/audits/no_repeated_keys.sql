-- Keys that a reference table holds twice.
SELECT {keys} FROM {table} GROUP BY ALL HAVING count(*) > 1
