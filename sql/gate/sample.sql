-- Some rows of a table of pairs. A pair is taken if its hash is low, so samples of different days
-- hold the same pairs, and can be compared. `share` is the fraction taken.
SELECT '{table}' AS source, user_id, {artist}::VARCHAR AS artist_id, {friend}::VARCHAR AS friend_id,
       ({value})::DOUBLE AS value, {share}::DOUBLE AS share
FROM {table} t
WHERE hash(t.user_id, t.{partner}) <= {highest_hash}::UBIGINT
