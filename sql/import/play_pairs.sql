-- The new and old records that could be one play, likeliest first. Times are in seconds.
CREATE OR REPLACE TEMP TABLE pairs AS
WITH timed AS (
    SELECT
        *, unmatched.rowid AS id, epoch(played_at) AS stamp,
        if(stamp % 60 = 0, 59.999, 0) AS blur, -- some exports drop the seconds
        coalesce(seconds_before, 0) AS length, -- 0 unless the stamp is the play's end
        (blur, seconds_before IS NULL, length = 0, stamp) AS vagueness,
        unnest(range(floor((stamp - 1.5 * length - 30) / 3600)::BIGINT,
            floor((stamp + 90) / 3600)::BIGINT + 1)) AS hour
    FROM unmatched JOIN leads USING (artist_id)
),

near AS (
    SELECT DISTINCT
        new.id AS new_id, old.id AS old_id, new.stamp AS new_stamp, old.stamp AS old_stamp,
        new.artist_id <> old.artist_id AS other_artist, new.track_hash,
        new.track_hash = old.track_hash AS same_track,
        (new.length > 0) <> (old.length > 0) AS is_mixed,
        new.length = 0 AS new_is_start, new.vagueness < old.vagueness AS new_is_clearer,
        old.seconds_before IS NULL AS old_is_bare, -- a bare play has no details
        old_is_bare OR new.seconds_before IS NULL AS has_bare,
        greatest(0, new.stamp - old.stamp - old.blur,
            old.stamp - new.stamp - new.blur) AS stamp_gap,
        greatest(0, new.stamp - new.length - (old.stamp - old.length) - old.blur,
            old.stamp - old.length - (new.stamp - new.length) - new.blur) AS start_gap,
        -- Clocks differ a little, and a pause puts a play's start further before its end.
        stamp_gap <= if(same_track AND new.blur * old.blur = 0, 15, 0) AS by_stamp,
        is_mixed AND start_gap <= greatest(15, least(
            (new.length + old.length) / 3, if(same_track, 3600, 30))) AS by_start
    FROM timed AS new JOIN timed AS old USING (user_id, lead, hour)
    WHERE new.is_new AND NOT old.is_new AND (new.track_hash <> old.track_hash) IS NOT TRUE
        AND coalesce(new.seconds_before, old.seconds_before) IS NOT NULL
        AND (NOT getvariable('is_exact') OR new.artist_id = old.artist_id AND new.stamp = old.stamp)
        AND (by_stamp OR by_start)
),

-- One play's end is the next one's start. Whether such equal stamps are instead one play, copied
-- from one service to another, is told by which reading pairs more of the records.
votes AS (
    SELECT count(DISTINCT new_id) FILTER (is_mixed AND by_stamp) AS stamps,
        count(DISTINCT new_id) FILTER (by_start) AS starts
    FROM near
)

SELECT
    *, by_start AND NOT (by_stamp AND stamps > 2 * starts) AS is_by_start,
    is_mixed AND is_by_start = (has_bare AND stamps >= starts OR stamps > 2 * starts)
        AS is_outvoted,
    CASE
        WHEN is_by_start THEN new_is_start
        WHEN is_mixed AND old_is_bare AND stamps <= starts THEN false
        ELSE new_is_clearer
    END AS new_is_better
FROM near, votes
WHERE NOT is_mixed OR by_start OR has_bare OR stamps > 2 * starts;

SELECT rowid AS pair, new_id, old_id FROM pairs
ORDER BY is_outvoted, same_track IS NULL, if(is_by_start, start_gap, stamp_gap), other_artist,
    new_stamp, old_stamp, track_hash;
