-- Rows with an artist who is blocked for everyone, or for the row's user.
SELECT rowid FROM {table}
WHERE {member} IN (SELECT artist_id FROM blocked_artists WHERE user_id IS NULL)
UNION ALL
SELECT rowid FROM {table}
WHERE '{owner_kind}' = 'artist'
  AND {owner} IN (SELECT artist_id FROM blocked_artists WHERE user_id IS NULL)
UNION ALL
SELECT rowid FROM (SELECT rowid, {owner}::VARCHAR AS owner_id, {member} AS member_id FROM {table})
SEMI JOIN blocked_artists b ON b.user_id = owner_id AND b.artist_id = member_id
WHERE '{owner_kind}' = 'user'
