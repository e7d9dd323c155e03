-- The users and artists that the rows mention and the warehouse lacks.
CREATE OR REPLACE TEMP TABLE new_users AS
SELECT user_id FROM (SELECT user_id FROM kept UNION SELECT friend_id FROM kept)
ANTI JOIN users USING (user_id)
WHERE user_id IS NOT NULL;

CREATE OR REPLACE TEMP TABLE new_artists AS
SELECT artist_id FROM (SELECT DISTINCT artist_id FROM kept)
ANTI JOIN artists USING (artist_id)
WHERE artist_id IS NOT NULL;

SELECT (SELECT count(*) FROM new_users), (SELECT count(*) FROM new_artists);
