-- Takes withdrawn increments off their totals. A total of nothing goes, unless it has an owner.
CREATE OR REPLACE TEMP TABLE reduced AS
SELECT arg_max(a.rowid, a.{count}) AS row_id, any_value(b.amount) AS amount
FROM {table} AS a
JOIN (SELECT {keys}, sum({count}) AS amount, row_number() OVER () AS total FROM withdrawn
    GROUP BY {keys}) AS b ON {same}
GROUP BY total;

DELETE FROM {table} WHERE rowid IN (
    SELECT a.rowid FROM {table} AS a JOIN reduced ON a.rowid = row_id
    ANTI JOIN {ledger} AS b ON {same} WHERE a.{count} <= amount);

UPDATE {table} SET {count} = greatest(0, {count} - amount) FROM reduced WHERE {table}.rowid = row_id;
