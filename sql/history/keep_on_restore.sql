-- What a restore takes over from the living warehouse: every rule in force, and the runs since the
-- backup, so that no run's number is used twice. It reads the living `resolved_aliases`.
-- The caller has already added the rows of every table of blocks.

-- Wherever a user has disliked an artist, their living feedback replaces the backup's, in its own
-- order. So a dislike stays in force, and one that has been cleared stays cleared.
CREATE OR REPLACE TEMP TABLE once_disliked AS
    WITH pairs AS (
        SELECT user_id, artist_id FROM with_aliases_resolved('feedback') WHERE kind = 'dislike'
    )
    FROM pairs UNION SELECT user_id, alias_id FROM pairs JOIN resolved_aliases USING (artist_id);
DELETE FROM restored.feedback
WHERE kind <> 'skip' AND (user_id, artist_id) IN (SELECT (user_id, artist_id) FROM once_disliked);
INSERT INTO restored.feedback
    SELECT f.* FROM feedback f SEMI JOIN once_disliked USING (user_id, artist_id)
    WHERE kind <> 'skip' ORDER BY f.rowid;

-- Promotions. One that has been changed since, as when it was ended early, keeps the change.
DELETE FROM restored.promotions AS old USING main.promotions AS new
WHERE (old.artist_id, old.shelf, old.group_name, old.starts_at)
    IS NOT DISTINCT FROM (new.artist_id, new.shelf, new.group_name, new.starts_at);
INSERT INTO restored.promotions FROM promotions;

-- These rows lift a rule, so only the living ones count.
DELETE FROM restored.unblocked_placeholders;
INSERT INTO restored.unblocked_placeholders FROM unblocked_placeholders;

-- The members and tags that group blocks rest on. Other groups and tags are data, and go back.
INSERT INTO restored.user_groups
    FROM user_groups WHERE group_name IN (SELECT group_name FROM restored.group_blocks)
    EXCEPT FROM restored.user_groups;
INSERT INTO restored.artist_tags
    FROM artist_tags t
    WHERE lower(trim(tag)) IN (SELECT lower(trim(tag)) FROM restored.group_blocks)
      AND coalesce(weight, 1) > 0
      AND NOT EXISTS (
          FROM restored.artist_tags r
          WHERE r.artist_id = t.artist_id AND lower(trim(r.tag)) = lower(trim(t.tag))
            AND coalesce(r.weight, 1) > 0
      );

-- The aliases in force. That leaves out a cycle, and the second artist of an alias that has two.
CREATE OR REPLACE TEMP TABLE kept_aliases AS
    SELECT a.* FROM artist_aliases a
    JOIN resolved_aliases own USING (alias_id)
    LEFT JOIN resolved_aliases target ON target.alias_id = a.artist_id
    WHERE coalesce(target.artist_id, a.artist_id) = own.artist_id;
-- An alias of the backup gives way if it names another artist, or would now close a cycle.
DELETE FROM restored.artist_aliases
WHERE alias_id IN (SELECT alias_id FROM kept_aliases)
  AND (alias_id, artist_id) NOT IN (SELECT (alias_id, artist_id) FROM kept_aliases);
INSERT INTO restored.artist_aliases FROM kept_aliases EXCEPT FROM restored.artist_aliases;
DELETE FROM restored.artist_aliases
WHERE alias_id NOT IN (SELECT alias_id FROM kept_aliases) AND alias_id IN (
    WITH RECURSIVE leads_to AS (
        FROM restored.artist_aliases
        UNION
        SELECT l.alias_id, a.artist_id
        FROM leads_to l JOIN restored.artist_aliases a ON a.alias_id = l.artist_id
    )
    SELECT alias_id FROM leads_to WHERE alias_id = artist_id
);

-- A debut that is still to come hides its artist. The earliest date under any of an artist's ids
-- counts, so the backup's dates for all of those ids are replaced.
CREATE OR REPLACE TEMP TABLE coming_debuts AS
    SELECT d.* FROM artist_debuts d LEFT JOIN resolved_aliases r ON r.alias_id = d.artist_id
    WHERE isfinite(debuted_at)
    QUALIFY min(debuted_at) OVER (PARTITION BY coalesce(r.artist_id, d.artist_id))
        > timezone('UTC', now());
DELETE FROM restored.artist_debuts WHERE artist_id IN (
    WITH RECURSIVE same_artist AS (
        SELECT artist_id AS id FROM coming_debuts
        UNION
        SELECT other FROM same_artist JOIN (
            SELECT alias_id, artist_id FROM restored.artist_aliases
            UNION ALL SELECT artist_id, alias_id FROM restored.artist_aliases
        ) AS links(id, other) USING (id)
    )
    FROM same_artist
);
INSERT INTO restored.artist_debuts FROM coming_debuts;

INSERT INTO restored.run_stages
    FROM run_stages WHERE run_id NOT IN (SELECT run_id FROM restored.runs);
INSERT INTO restored.runs FROM runs WHERE run_id NOT IN (SELECT run_id FROM restored.runs);
