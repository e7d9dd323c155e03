-- Deletes a stored copy for each withdrawn row, but leaves as many as any owner still has.
-- An event that was also imported by hand is the same event, so a correction applies to it too.
DELETE FROM {table} WHERE rowid IN (
    WITH gone AS (
        SELECT {keys}, count(*) AS copies, bool_and(fate = 'edited') AS is_edited,
            row_number() OVER () AS event
        FROM withdrawn GROUP BY {keys}
    ),
    owned AS (
        SELECT event, max(copies) AS copies FROM (
            SELECT event, count(*) AS copies FROM {ledger} AS a JOIN gone AS b ON {same}
            WHERE NOT (is_edited AND source_name = $by_hand) GROUP BY event, source_name
        ) GROUP BY event
    )
    SELECT a.rowid FROM {table} AS a JOIN gone AS b ON {same} LEFT JOIN owned USING (event)
    QUALIFY row_number() OVER (PARTITION BY event)
        <= least(b.copies, count(*) OVER (PARTITION BY event) - coalesce(owned.copies, 0))
);
