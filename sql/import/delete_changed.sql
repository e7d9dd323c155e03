-- A row id spares a second scan of the keys. A key that was stored several times has -1 instead.
DELETE FROM {table} WHERE rowid IN (SELECT row_id FROM changes WHERE row_id >= 0);
DELETE FROM {table} AS old USING changes AS new WHERE new.row_id = -1 AND {same};
