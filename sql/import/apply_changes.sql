-- A known row id spares a second scan of the keys. A key that was stored several times has none,
-- and ends up as one row.
DELETE FROM {table} WHERE rowid IN (SELECT row_id FROM outdated WHERE row_id IS NOT NULL);
DELETE FROM {table} AS stored USING outdated AS new WHERE new.row_id IS NULL AND {same_key};
INSERT INTO {table} BY NAME FROM arrivals;
