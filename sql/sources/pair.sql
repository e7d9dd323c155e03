-- Pairs rows of `former` and `fresh` that have no fate yet and agree in some columns, one to one,
-- and gives them a fate.
CREATE OR REPLACE TEMP TABLE paired AS
WITH a AS (
    SELECT rowid AS id, *,
        row_number() OVER (PARTITION BY {on} ORDER BY is_present DESC, {columns}) AS copy
    FROM former WHERE fate IS NULL AND {where}
),
b AS (
    SELECT rowid AS id, *, row_number() OVER (PARTITION BY {on} ORDER BY {columns}) AS copy
    FROM fresh WHERE fate IS NULL
)
SELECT a.id AS former_id, b.id AS fresh_id FROM a JOIN b ON {same} AND a.copy = b.copy;

UPDATE former SET fate = '{fate}' WHERE rowid IN (SELECT former_id FROM paired);
UPDATE fresh SET fate = '{fate}' WHERE rowid IN (SELECT fresh_id FROM paired);
