-- Adds counts to those of one release and source.
MERGE INTO outcomes o
USING (VALUES (?, ?, ?, ?, ?, ?)) AS n(run_id, source, users, listed, played, chart_played)
ON o.run_id = n.run_id AND o.source = n.source
WHEN MATCHED THEN UPDATE SET
    users = o.users + n.users,
    listed = o.listed + n.listed,
    played = o.played + n.played,
    chart_played = o.chart_played + n.chart_played
WHEN NOT MATCHED THEN INSERT
