-- Rows whose {column} is an alias, or an artist who is blocked for everyone, for the row's user,
-- or for one of that user's groups. A table that users see must not name a withheld artist either.
WITH named AS NOT MATERIALIZED (
    SELECT rowid, {owner}::VARCHAR AS owner_id, {column} AS named_id FROM {table}
)
SELECT rowid FROM named WHERE named_id IN (
    SELECT artist_id FROM rule_artists WHERE user_id IS NULL
    UNION ALL SELECT alias_id FROM rule_aliases
    UNION ALL SELECT artist_id FROM rule_withheld WHERE {served}
)
UNION ALL
SELECT rowid FROM named SEMI JOIN rule_artists b ON b.user_id = owner_id AND b.artist_id = named_id
WHERE '{owner_kind}' = 'user'
UNION ALL
SELECT named.rowid FROM named
JOIN rule_members m ON m.user_id = owner_id
JOIN rule_group_blocks b ON b.artist_id = named_id
WHERE '{owner_kind}' = 'user' AND get_bit(b.bits, m.group_number) = 1
