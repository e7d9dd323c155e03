-- Views of the feedback and promotions that hold now, with aliases resolved.

-- For each user and artist, the latest of follow, like, dislike and clear. A row with no time
-- counts as given at the latest time among the rows inserted before it. Of two rows with one time,
-- the one inserted later holds.
CREATE OR REPLACE TEMP VIEW latest_feedback AS
SELECT user_id, artist_id, unnest(arg_max({{'kind': kind, 'given_at': given_at}}, (counts_at, inserted)))
FROM (
    SELECT *, coalesce(given_at, max(given_at) OVER so_far, '-infinity') AS counts_at
    FROM (
        SELECT user_id, coalesce(r.artist_id, f.artist_id) AS artist_id, kind, given_at,
               f.rowid AS inserted
        FROM feedback f LEFT JOIN resolved_aliases r ON r.alias_id = f.artist_id
        WHERE kind <> 'skip'
    )
    WINDOW so_far AS (PARTITION BY user_id, artist_id ORDER BY inserted ROWS UNBOUNDED PRECEDING)
)
GROUP BY user_id, artist_id;

CREATE OR REPLACE TEMP VIEW dislikes AS
SELECT artist_id, user_id FROM latest_feedback WHERE kind = 'dislike';

-- A job sets the variable once, so that all its queries agree on which promotions are in force.
CREATE OR REPLACE TEMP MACRO wall_clock() AS
    coalesce(getvariable('measured_at')::TIMESTAMP, make_timestamp(epoch_us(now())));

CREATE OR REPLACE TEMP VIEW started_promotions AS
SELECT DISTINCT artist_id, nullif(shelf, '') AS shelf, nullif(group_name, '') AS group_name,
       pin_rank, boost, starts_at, ends_at
FROM with_aliases_resolved('promotions')
WHERE starts_at IS NULL OR starts_at <= wall_clock();

CREATE OR REPLACE TEMP VIEW promotions_in_force AS
SELECT DISTINCT * EXCLUDE ends_at FROM started_promotions
WHERE ends_at IS NULL OR ends_at > wall_clock();
