-- What the users of one experiment have played, as temporary tables. It follows changes.sql.

CREATE OR REPLACE TEMP TABLE phases AS
FROM experiment_phases WHERE experiment = getvariable('experiment');

-- A time that is more than a year ahead is a mistake.
SET VARIABLE horizon = getvariable('now') + INTERVAL 1 YEAR;

-- If the inputs have no time as late as the experiment's start, they are a replay of the past, or
-- have yet to catch up. A tick then stands at the newest time that they had, not at the wall clock's.
SET VARIABLE is_replay = (SELECT max(moment) FROM all_times WHERE moment < getvariable('horizon'))
    < (SELECT recorded_at FROM experiment_clock WHERE tick = (SELECT min(phase) FROM phases));

CREATE OR REPLACE TEMP TABLE ticks AS
SELECT tick, recorded_at, if(getvariable('is_replay'), data_time, recorded_at) AS moment
FROM (SELECT tick, recorded_at, data_time FROM experiment_clock UNION ALL FROM next_tick);

-- A spell is one user's time in one phase: after `since`, and up to `until`.
CREATE OR REPLACE TEMP TABLE spells AS
SELECT
    (row_number() OVER (ORDER BY user_id, phase) - 1)::INTEGER AS spell,
    user_id, variant, phase, began.moment AS since, coalesce(ended.moment, 'infinity') AS until
FROM experiment_assignments a
JOIN phases p USING (experiment, variant, phase)
JOIN ticks began ON began.tick = a.tick
LEFT JOIN ticks ended ON ended.tick = p.end_tick;

CREATE OR REPLACE TEMP TABLE members AS
SELECT user_id, min(spell) AS member, min(since) AS since, max(until) AS until
FROM spells GROUP BY user_id;

CREATE OR REPLACE TEMP VIEW shown AS
SELECT user_id, coalesce(a.artist_id, i.artist_id) AS artist_id, shown_at
FROM impressions i
JOIN members USING (user_id)
LEFT JOIN resolved_aliases a ON a.alias_id = i.artist_id
WHERE shown_at > since AND shown_at <= least(until, getvariable('horizon'));

CREATE OR REPLACE TEMP TABLE first_shown AS SELECT user_id, min(shown_at) AS shown_at FROM shown GROUP BY 1;

-- Plays without a time count as made when they were found. So do totals with a later time than that.
CREATE OR REPLACE TEMP VIEW heard AS
SELECT h.* REPLACE (coalesce(a.artist_id, h.artist_id) AS artist_id)
FROM (
    SELECT user_id, artist_id, 1::DOUBLE AS plays, played_at AS moment, played_at::DATE AS day
    FROM plays WHERE played_at < getvariable('horizon')
    UNION ALL
    SELECT user_id, artist_id, plays, least(played_at, moment),
           if(played_at < getvariable('horizon'), played_at, recorded_at)::DATE
    FROM (FROM experiment_counts UNION ALL SELECT new_counts.*, tick FROM new_counts, next_tick)
    JOIN ticks USING (tick)
) h
SEMI JOIN members USING (user_id)
LEFT JOIN resolved_aliases a ON a.alias_id = h.artist_id;

CREATE OR REPLACE TEMP TABLE first_heard AS
SELECT user_id, artist_id, min(moment) AS moment, min((moment, day))[2] AS day FROM heard GROUP BY ALL;
