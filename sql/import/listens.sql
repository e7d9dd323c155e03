-- Repeats within a file are summed. Between files, increments are summed and the later total wins.
CREATE OR REPLACE TEMP TABLE per_file AS
SELECT user_id, artist_id, source, sum(value)::BIGINT AS play_count, max(moment) AS moment
FROM repeats
GROUP BY ALL;

CREATE OR REPLACE TEMP VIEW incoming AS
SELECT user_id, artist_id, value::BIGINT AS play_count, moment AS last_played_at FROM singles
UNION ALL
SELECT
    user_id,
    artist_id,
    if(getvariable('mode') = 'add', sum(play_count)::BIGINT, arg_max(play_count, source)),
    max(moment)
FROM per_file
GROUP BY user_id, artist_id;

CREATE OR REPLACE TEMP TABLE matched AS
SELECT
    user_id,
    artist_id,
    old_count,
    row_id,
    new_count + if(getvariable('mode') = 'add', old_count, 0) AS play_count,
    if(getvariable('mode') = 'replace', new_time, greatest(old_time, new_time)) AS last_played_at,
    play_count <> old_count OR last_played_at IS DISTINCT FROM old_time AS differs
FROM (
    SELECT
        user_id,
        artist_id,
        if(count(*) = 1, min(stored.rowid), NULL) AS row_id,
        sum(stored.play_count)::BIGINT AS old_count,
        max(stored.last_played_at) AS old_time,
        max(new.play_count) AS new_count,
        max(new.last_played_at) AS new_time
    FROM listens AS stored JOIN incoming AS new USING (user_id, artist_id)
    GROUP BY user_id, artist_id
);

CREATE OR REPLACE TEMP VIEW outdated AS FROM matched WHERE differs;

CREATE OR REPLACE TEMP VIEW arrivals AS
FROM incoming ANTI JOIN matched USING (user_id, artist_id)
UNION ALL
SELECT user_id, artist_id, play_count, last_played_at FROM outdated;

SELECT (SELECT count(*) FROM incoming), count(*), count(*) FILTER (differs) FROM matched;
