-- Recommendations that give as their reason an artist whom the user must not be shown.
SELECT rowid FROM recommendations
WHERE because_artist_id IN (SELECT artist_id FROM blocked_artists WHERE user_id IS NULL)
UNION ALL
SELECT r.rowid FROM recommendations r
SEMI JOIN blocked_artists b ON b.user_id = r.user_id AND b.artist_id = r.because_artist_id
