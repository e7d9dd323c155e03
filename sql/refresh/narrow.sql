-- Hides `users` and `artists` behind temporary tables of the same names. These list every user and
-- artist, whether or not the activity of the wanted users names them.
CREATE TEMP TABLE users AS FROM every_user;
CREATE TEMP TABLE artists AS
FROM {warehouse}.artists
UNION ALL BY NAME (FROM known_artists ANTI JOIN {warehouse}.artists USING (artist_id));
