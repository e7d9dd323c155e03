-- The stored plays as records, without a join: each row of details takes the place of a bare play.
CREATE OR REPLACE TEMP VIEW stored_plays AS
SELECT *, 1 AS copies FROM play_details
UNION ALL BY NAME SELECT user_id, artist_id, played_at, -1 AS copies FROM play_details
UNION ALL BY NAME SELECT user_id, artist_id, played_at, 1 AS copies FROM plays;
