-- Rows whose {column} is an artist who is blocked for everyone, or for the row's user.
SELECT rowid FROM {table}
WHERE {column} IN (SELECT artist_id FROM blocked_artists WHERE user_id IS NULL)
UNION ALL
SELECT rowid FROM (SELECT rowid, {owner}::VARCHAR AS owner_id, {column} AS named_id FROM {table})
SEMI JOIN blocked_artists b ON b.user_id = owner_id AND b.artist_id = named_id
WHERE '{owner_kind}' = 'user'
