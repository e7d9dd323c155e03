-- What has happened since the last tick, as temporary tables. It needs the aliases resolved.

-- The inputs that hold a running total, or have no times. Only the difference between two readings
-- says when such plays happened. A rating makes an artist known, and is no play.
CREATE OR REPLACE TEMP VIEW totals AS
SELECT user_id, artist_id, play_count AS plays, last_played_at AS played_at
FROM listens WHERE play_count > 0
UNION ALL SELECT user_id, artist_id, 1, NULL FROM plays WHERE played_at IS NULL
UNION ALL SELECT user_id, artist_id, 0, rated_at FROM ratings;

CREATE OR REPLACE TEMP VIEW all_times AS
SELECT last_played_at AS moment FROM listens
UNION ALL SELECT played_at FROM plays
UNION ALL SELECT rated_at FROM ratings
UNION ALL SELECT shown_at FROM impressions;

-- data_time is the newest time in the inputs. It rises with every tick, so that ticks keep their order.
CREATE OR REPLACE TEMP TABLE next_tick AS
SELECT
    coalesce(max(tick), 0) + 1 AS tick,
    getvariable('now') AS recorded_at,
    greatest(
        coalesce(max(data_time), TIMESTAMP '1970-01-01') + INTERVAL 1 MICROSECOND,
        (SELECT max(moment) FROM all_times WHERE moment <= getvariable('now'))
    ) AS data_time
FROM experiment_clock;

-- A checksum for each user spares comparing the rows of those who have done nothing.
CREATE OR REPLACE TEMP TABLE changed_users AS
SELECT user_id, latest.checksum, kept.checksum IS NULL AS is_new
FROM (
    SELECT user_id, sum(hash(artist_id, plays, played_at))::VARCHAR AS checksum
    FROM totals GROUP BY user_id
) latest
LEFT JOIN experiment_checksums kept USING (user_id)
WHERE latest.checksum IS DISTINCT FROM kept.checksum;

-- A total that falls adds nothing until it has passed its highest value, so that rows that are lost
-- and then imported again are not taken for new plays. Nor is an artist that has only been merged.
CREATE OR REPLACE TEMP VIEW new_counts AS
WITH readings AS (
    SELECT *, true AS is_latest FROM totals
    UNION ALL SELECT user_id, artist_id, plays, played_at, false FROM experiment_counts
),
compared AS (
    SELECT
        user_id, coalesce(a.artist_id, r.artist_id) AS artist_id,
        sum(if(is_latest, plays, -plays::HUGEINT)) AS added,
        bool_and(is_latest) AS is_first,
        max(played_at) FILTER (is_latest) AS latest_time,
        max(played_at) FILTER (NOT is_latest) AS earlier_time
    FROM readings r
    LEFT JOIN resolved_aliases a ON a.alias_id = r.artist_id
    WHERE user_id IN (SELECT user_id FROM changed_users WHERE NOT is_new)
    GROUP BY ALL
)
SELECT user_id, artist_id, least(added, 1e18::BIGINT)::BIGINT AS plays,
       if(latest_time <= earlier_time, NULL, latest_time) AS played_at
FROM compared WHERE added > 0 OR is_first
UNION ALL
FROM totals WHERE user_id IN (SELECT user_id FROM changed_users WHERE is_new);
