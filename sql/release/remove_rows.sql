-- Deletes the rows that a query finds, and remembers which lists lost any.
CREATE OR REPLACE TEMP TABLE removed AS
SELECT rowid AS row_number, {owner}::VARCHAR AS owner_id FROM {table} WHERE rowid IN ({rows});
DELETE FROM {table} WHERE rowid IN (SELECT row_number FROM removed);
