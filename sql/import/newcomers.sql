-- Creates the users and artists that the rows mention and the warehouse lacks.
INSERT INTO users (user_id)
FROM (SELECT user_id FROM allowed UNION SELECT friend_id FROM allowed WHERE friend_id NOT NULL)
ANTI JOIN users USING (user_id) WHERE user_id IS NOT NULL ORDER BY user_id;

INSERT INTO artists (artist_id)
FROM (SELECT DISTINCT artist_id FROM kept_artists) ANTI JOIN artists USING (artist_id)
WHERE artist_id IS NOT NULL ORDER BY artist_id;
