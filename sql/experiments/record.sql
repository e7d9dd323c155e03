-- Records one tick, from what changes.sql found and from the live release's tables, named live_*.
-- A phase is a stretch of one experiment in which its variants and their buckets stay the same. It
-- is known by the tick at which it began.
SET VARIABLE tick = (SELECT tick FROM next_tick);

INSERT INTO experiment_clock SELECT tick, getvariable('run_id'), recorded_at, data_time FROM next_tick;
INSERT INTO experiment_counts SELECT *, getvariable('tick') FROM new_counts;
DELETE FROM experiment_checksums WHERE user_id IN (SELECT user_id FROM changed_users);
INSERT INTO experiment_checksums SELECT user_id, checksum FROM changed_users;

CREATE OR REPLACE TEMP VIEW running AS FROM experiment_phases WHERE end_tick IS NULL;

UPDATE experiment_phases SET end_tick = getvariable('tick')
WHERE end_tick IS NULL AND experiment IN (
    SELECT experiment FROM (
        SELECT experiment, variant, design, settings, buckets FROM running
        UNION ALL
        SELECT experiment, variant, design, settings, buckets FROM live_experiment_variants
    )
    GROUP BY experiment, variant, design, settings, buckets HAVING count(*) = 1
);

INSERT INTO experiment_phases BY NAME
SELECT *, getvariable('tick') AS phase FROM live_experiment_variants
WHERE experiment NOT IN (SELECT experiment FROM running);

CREATE OR REPLACE TEMP TABLE current_phases AS SELECT DISTINCT experiment, phase FROM running;

INSERT INTO experiment_assignments BY NAME
SELECT *, getvariable('tick') AS tick
FROM live_assignments JOIN current_phases USING (experiment)
ANTI JOIN experiment_assignments USING (user_id, experiment, phase);

-- Only an artist that is new to a user's list, or has changed sides, gets a row.
INSERT INTO experiment_placements BY NAME
SELECT *, getvariable('tick') AS tick
FROM live_interleaved_artists JOIN current_phases USING (experiment)
ANTI JOIN (
    SELECT user_id, artist_id, experiment, phase, arg_max(variant, tick) AS variant
    FROM experiment_placements SEMI JOIN current_phases USING (experiment, phase) GROUP BY ALL
) USING (user_id, artist_id, experiment, phase, variant);
