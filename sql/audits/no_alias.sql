-- Rows of a reference table that name an alias where its artist belongs.
SELECT rowid FROM {table} WHERE artist_id IN (SELECT alias_id FROM artist_aliases)
