-- The joint credits that only the users being imported have played, and that no other table
-- mentions. Only these may move to their first artist: one user's history never splits another's band.
SELECT artist_id FROM credits SEMI JOIN plays USING (artist_id)
EXCEPT SELECT artist_id FROM plays SEMI JOIN credits USING (artist_id) ANTI JOIN allowed USING (user_id)
EXCEPT SELECT artist_id FROM listens SEMI JOIN credits USING (artist_id)
EXCEPT SELECT artist_id FROM ratings SEMI JOIN credits USING (artist_id)
EXCEPT SELECT artist_id FROM feedback WHERE kind <> 'skip'
EXCEPT SELECT artist_id FROM promotions
EXCEPT SELECT artist_id FROM artist_tags
EXCEPT SELECT artist_id FROM blocked_artists
EXCEPT SELECT artist_id FROM group_blocks
ORDER BY artist_id;
