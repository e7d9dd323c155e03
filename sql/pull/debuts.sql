SELECT position, epoch(min(debuted_at)) AS seconds
FROM artist_debuts JOIN artist_positions ON id = artist_id
WHERE isfinite(debuted_at)
GROUP BY position
