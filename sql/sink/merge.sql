-- PostgreSQL. Makes the changed owners' rows equal to those of _recsys_new_rows, and deletes only
-- rows whose key is gone.
DELETE FROM {table} AS stored
WHERE {changed} AND NOT EXISTS (SELECT FROM _recsys_new_rows AS fresh WHERE {same_key});

UPDATE {table} AS stored SET ({columns}) = (SELECT fresh.*)
FROM _recsys_new_rows AS fresh WHERE {same_key};

INSERT INTO {table} ({columns})
SELECT * FROM _recsys_new_rows AS fresh
WHERE NOT EXISTS (SELECT FROM {table} AS stored WHERE {same_key});

DROP TABLE _recsys_new_rows
