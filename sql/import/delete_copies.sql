-- Deletes one row for each row of `outdated`, and leaves any other copies of it.
DELETE FROM {table} WHERE rowid IN (
    SELECT stored.rowid FROM {table} AS stored
    JOIN (
        SELECT {columns}, count(*) AS copies, row_number() OVER () AS kind
        FROM outdated GROUP BY {columns}
    ) AS gone ON {same}
    QUALIFY row_number() OVER (PARTITION BY kind) <= copies
);
