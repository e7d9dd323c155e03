-- Deletes one stored row for each withdrawn key. Any other copy was inserted by another program, so
-- the one with the source's values goes.
DELETE FROM {table} WHERE rowid IN (
    SELECT a.rowid FROM {table} AS a JOIN withdrawn AS b ON {same}
    QUALIFY row_number() OVER (PARTITION BY {stored_keys} ORDER BY {identical} DESC, a.rowid) = 1
);
