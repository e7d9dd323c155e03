-- The later rating wins: by time where both have one, or else the one that comes later.
CREATE OR REPLACE TEMP VIEW incoming AS
SELECT user_id, artist_id, value AS rating, moment AS rated_at FROM singles
UNION ALL
SELECT user_id, artist_id, value, moment FROM repeats
QUALIFY row_number() OVER (
    PARTITION BY user_id, artist_id ORDER BY moment DESC NULLS LAST, position DESC
) = 1;

-- Of a pair stored several times, a run reads the mean of the latest.
CREATE OR REPLACE TEMP TABLE matched AS
WITH per_time AS (
    SELECT
        user_id, artist_id, new.rating, new.rated_at,
        stored.rated_at AS old_time, avg(stored.rating) AS old_rating,
        count(*) AS copies, min(stored.rowid) AS first_row
    FROM ratings AS stored JOIN incoming AS new USING (user_id, artist_id)
    GROUP BY ALL
)

SELECT user_id, artist_id, rating, rated_at, CASE
    WHEN getvariable('mode') = 'replace'
        THEN rating <> old_rating OR rated_at IS DISTINCT FROM old_time
    WHEN rated_at IS NULL THEN rating <> old_rating
    WHEN rated_at = old_time THEN rating <> old_rating
    ELSE old_time IS NULL OR rated_at > old_time
END AS differs,
if(sum(copies) OVER pair = 1, first_row, NULL) AS row_id
FROM per_time
WINDOW pair AS (PARTITION BY user_id, artist_id)
QUALIFY old_time IS NOT DISTINCT FROM max(old_time) OVER pair;

CREATE OR REPLACE TEMP VIEW outdated AS FROM matched WHERE differs;

CREATE OR REPLACE TEMP VIEW arrivals AS
FROM incoming ANTI JOIN matched USING (user_id, artist_id)
UNION ALL
SELECT user_id, artist_id, rating, rated_at FROM outdated;

SELECT (SELECT count(*) FROM incoming), count(*), count(*) FILTER (differs) FROM matched;
