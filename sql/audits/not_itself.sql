-- Rows that offer an artist or a user to itself.
SELECT rowid FROM {table} WHERE {owner} = {member}
