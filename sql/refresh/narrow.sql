-- Hides the warehouse's tables behind temporary ones of the same names. These hold the activity of
-- the wanted users alone, and list every user and artist, whether or not that activity names them.
CREATE TEMP TABLE listens AS FROM {warehouse}.listens WHERE user_id IN (FROM wanted_users);
CREATE TEMP TABLE plays AS FROM {warehouse}.plays WHERE user_id IN (FROM wanted_users);
CREATE TEMP TABLE ratings AS FROM {warehouse}.ratings WHERE user_id IN (FROM wanted_users);
CREATE TEMP TABLE users AS FROM every_user;
CREATE TEMP TABLE artists AS
FROM {warehouse}.artists
UNION ALL BY NAME (FROM known_artists ANTI JOIN {warehouse}.artists USING (artist_id));
