-- Of a play's two records, the clearer time is kept, and the artist that came with an id.
CREATE OR REPLACE TEMP TABLE improved AS
SELECT * FROM (
    SELECT
        old_id, old.user_id, old.played_at AS old_time, old.artist_id AS old_artist,
        if(new.has_artist_id AND NOT old.has_artist_id, new.artist_id, old.artist_id) AS artist_id,
        if(new_is_better, new.played_at, old.played_at) AS played_at,
        if(new_is_better, new.seconds_before, old.seconds_before) AS before,
        if(before IS NULL, NULL, coalesce(old.track_hash, new.track_hash)) AS track_hash,
        if(before IS NULL, NULL, coalesce(old.has_artist_id OR new.has_artist_id, true))
            AS has_artist_id,
        new_is_better
    FROM pairs JOIN chosen ON pair = pairs.rowid
    JOIN unmatched AS new ON new.rowid = new_id JOIN unmatched AS old ON old.rowid = old_id
) WHERE new_is_better OR artist_id <> old_artist;

CREATE OR REPLACE TEMP VIEW outdated AS FROM unmatched WHERE rowid IN (SELECT old_id FROM improved);

CREATE OR REPLACE TEMP VIEW arrivals AS
SELECT user_id, artist_id, played_at, track_hash, seconds_before, has_artist_id FROM unmatched
WHERE is_new AND rowid NOT IN (SELECT new_id FROM pairs JOIN chosen ON pair = pairs.rowid)
UNION ALL
SELECT user_id, artist_id, played_at, track_hash, before, has_artist_id FROM improved;

SELECT
    (SELECT count(*) FROM unmatched WHERE is_new) - (SELECT count(*) FROM chosen),
    (SELECT count(*) FROM improved WHERE played_at <> old_time OR artist_id <> old_artist);
