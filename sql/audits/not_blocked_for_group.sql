-- Rows of a group's list that name an artist who is blocked for that group.
SELECT listed.rowid FROM {table} listed
JOIN rule_groups g ON g.group_name = listed.group_name
JOIN rule_group_blocks b ON b.artist_id = listed.{member}
WHERE get_bit(b.bits, g.group_number) = 1
