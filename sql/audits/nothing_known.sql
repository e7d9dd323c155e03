-- Rows that offer a user an artist they have seen, or a friend they have declared or been declared
-- by. snapshot_known lists, for each user, the positions of those.
SELECT t.rowid
FROM {table} t
JOIN snapshot_{member_kind}s member ON member.id = t.{member}
JOIN snapshot_known_{member_kind}s owner ON owner.id = t.user_id
WHERE list_contains(owner.known, member.position) AND NOT {offers_seen}
