-- The positions of the fetched rows that source $1 has not delivered before. Identical rows are
-- counted: if two were seen and three come, one is new.
CREATE OR REPLACE TEMP TABLE unseen AS
WITH seen AS (
    SELECT since, user_id, artist, play_count, played_at, count(*) AS copies
    FROM fetched_rows AS old
    SEMI JOIN fetched_now AS new ON old.since IS NOT DISTINCT FROM new.since
    WHERE source = $1
    GROUP BY ALL
),

-- The only row with its value, then and now, is the same row, even if it has been edited.
same_row AS (
    SELECT since FROM seen GROUP BY since HAVING sum(copies) = 1
    INTERSECT
    SELECT since FROM fetched_now WHERE since IS NOT NULL GROUP BY since HAVING count(*) = 1
),

numbered AS (
    SELECT *, row_number() OVER (PARTITION BY since, user_id, artist, play_count, played_at) AS copy
    FROM fetched_now ANTI JOIN same_row USING (since)
)

SELECT position FROM numbered AS new
ANTI JOIN seen
    ON new.since IS NOT DISTINCT FROM seen.since
    AND new.user_id = seen.user_id AND new.artist = seen.artist
    AND new.play_count IS NOT DISTINCT FROM seen.play_count
    AND new.played_at IS NOT DISTINCT FROM seen.played_at
    AND new.copy <= seen.copies;
