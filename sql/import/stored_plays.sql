-- The stored plays as records, without a join: each row of details takes the place of a bare play.
CREATE OR REPLACE TEMP VIEW stored_plays AS
SELECT *, 1 AS copies FROM play_details
UNION ALL BY NAME SELECT user_id, artist_id, played_at, -1 AS copies FROM play_details
UNION ALL BY NAME 
-- A history's plays of early 1970 are undated, whether or not they were stored so.
SELECT user_id, artist_id, 1 AS copies,
    if({is_history} AND played_at BETWEEN '1970-01-01' AND '1971-01-01', NULL, played_at)
        AS played_at
FROM plays;
