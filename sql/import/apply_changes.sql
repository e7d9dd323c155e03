-- Deleting and inserting also folds a pair that was stored several times into one row.
DELETE FROM {table} AS stored USING outdated AS new WHERE {same_key};
INSERT INTO {table} BY NAME FROM arrivals;
