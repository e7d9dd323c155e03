-- Adds the counts in `counted` to those of the same release, shelf and source. `outcomes` has the
-- main list alone.
MERGE INTO outcomes o
USING (FROM counted WHERE shelf IS NULL) AS n ON o.run_id = n.run_id AND o.source = n.source
WHEN MATCHED THEN UPDATE SET {sums}
WHEN NOT MATCHED THEN INSERT VALUES (n.run_id, n.source, n.users, n.listed, n.played, n.chart_played);

MERGE INTO surface_outcomes o
USING counted AS n
ON o.run_id = n.run_id AND o.source = n.source AND o.shelf IS NOT DISTINCT FROM n.shelf
WHEN MATCHED THEN UPDATE SET {sums},
    shown = list_sum([o.shown, n.shown]),
    shown_played = list_sum([o.shown_played, n.shown_played])
WHEN NOT MATCHED THEN INSERT;
