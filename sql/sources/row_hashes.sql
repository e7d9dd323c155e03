-- The fetched rows and those that source $1 delivered before, as hashes; the latter have no
-- position. When few rows were fetched, only old rows with one of their values matter.
CREATE OR REPLACE TEMP TABLE row_hashes AS
SELECT position, hash(since) AS value, hash(user_id, artist, play_count, played_at) AS content
FROM (
    FROM fetched_now
    UNION ALL BY NAME
    FROM fetched_rows WHERE source = $1 AND {relevant}
);
