-- What a restore takes over from the living warehouse: erasures, blocks, and the record of the runs
-- since, so that no run's number is used twice.
INSERT INTO restored.erasure_salt
    FROM erasure_salt WHERE EXISTS (FROM forgotten_users) EXCEPT FROM restored.erasure_salt;
INSERT INTO restored.forgotten_users
    FROM forgotten_users WHERE id_hash NOT IN (SELECT id_hash FROM restored.forgotten_users);
INSERT INTO restored.blocked_artists FROM blocked_artists EXCEPT FROM restored.blocked_artists;
INSERT INTO restored.blocked_friends FROM blocked_friends EXCEPT FROM restored.blocked_friends;
INSERT INTO restored.group_blocks FROM group_blocks EXCEPT FROM restored.group_blocks;
INSERT INTO restored.run_stages
    FROM run_stages WHERE run_id NOT IN (SELECT run_id FROM restored.runs);
INSERT INTO restored.runs FROM runs WHERE run_id NOT IN (SELECT run_id FROM restored.runs);
