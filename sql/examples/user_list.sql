-- One user's list, with names.
SELECT r.rank, r.artist_id, a.name, r.score, r.source
FROM recommendations r
LEFT JOIN artists a USING (artist_id)
WHERE r.user_id = $user_id
ORDER BY r.rank
