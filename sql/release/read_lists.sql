-- A published table as positions in this run's snapshot.
SELECT owner.position AS row, member.position AS "column", {score} AS score
FROM {table} t
JOIN snapshot_{owner_kind}s owner ON owner.id = t.{owner}
JOIN snapshot_{member_kind}s member ON member.id = t.{member}
ORDER BY owner.position, t.rowid
