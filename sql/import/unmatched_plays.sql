-- The records, new and old, that have no identical one on the other side.
CREATE OR REPLACE TEMP TABLE unmatched AS
SELECT * EXCLUDE surplus, surplus > 0 AS is_new, unnest(range(abs(surplus))) AS copy FROM (
    SELECT user_id, artist_id, played_at, track_hash, seconds_before, has_artist_id,
        (count_if(is_new) - greatest(0, sum(copies) FILTER (NOT is_new)))::BIGINT AS surplus
    FROM both_sides SEMI JOIN changed_users USING (user_id)
    GROUP BY ALL
);
