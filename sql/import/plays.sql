-- A play is a user, an artist and a time. Plays without a time can only be counted, so a pair
-- keeps as many as the file or the table that has most: `copy` numbers them.
CREATE OR REPLACE TEMP TABLE candidates AS
SELECT user_id, artist_id, moment AS played_at, 1 AS copy
FROM kept WHERE moment IS NOT NULL GROUP BY ALL
UNION ALL
SELECT DISTINCT user_id, artist_id, NULL, row_number() OVER (PARTITION BY user_id, artist_id, source)
FROM kept WHERE moment IS NULL;

-- Some exports drop the seconds, so a history's play on the minute is the same as one later in
-- that minute, unless they came together.
CREATE OR REPLACE TEMP MACRO minute_of(instant) AS date_trunc('minute', instant);
CREATE OR REPLACE TEMP MACRO is_rounded(instant) AS
    getvariable('by_minute') AND instant = minute_of(instant);

DELETE FROM candidates USING (
    SELECT user_id, artist_id, rounded.moment
    FROM kept AS rounded JOIN kept AS precise USING (user_id, artist_id)
    WHERE is_rounded(rounded.moment)
        AND minute_of(precise.moment) = rounded.moment AND precise.moment <> rounded.moment
    GROUP BY ALL
    HAVING bool_and(precise.source <> rounded.source)
) AS doubled
WHERE doubled.user_id = candidates.user_id AND doubled.artist_id = candidates.artist_id
    AND doubled.moment = candidates.played_at;

CREATE OR REPLACE TEMP VIEW incoming AS SELECT user_id, artist_id, played_at FROM candidates;

CREATE OR REPLACE TEMP TABLE arrivals AS
SELECT user_id, artist_id, played_at FROM candidates AS new
ANTI JOIN plays USING (user_id, artist_id, played_at)
ANTI JOIN (
    SELECT user_id, artist_id, count(*) AS copies FROM plays WHERE played_at IS NULL GROUP BY ALL
) AS undated
    ON new.played_at IS NULL AND undated.user_id = new.user_id
    AND undated.artist_id = new.artist_id AND new.copy <= undated.copies;

DELETE FROM arrivals AS new USING plays AS stored
WHERE getvariable('mode') <> 'replace' AND is_rounded(new.played_at)
    AND stored.user_id = new.user_id AND stored.artist_id = new.artist_id
    AND minute_of(stored.played_at) = new.played_at
    AND NOT EXISTS (
        FROM candidates AS together
        WHERE together.user_id = stored.user_id AND together.artist_id = stored.artist_id
            AND together.played_at = stored.played_at
    );

CREATE OR REPLACE TEMP TABLE outdated AS
SELECT DISTINCT user_id, artist_id, played_at, NULL AS row_id FROM plays AS stored
SEMI JOIN arrivals AS new
    ON new.user_id = stored.user_id AND new.artist_id = stored.artist_id
    AND minute_of(new.played_at) = stored.played_at
ANTI JOIN candidates USING (user_id, artist_id, played_at)
WHERE getvariable('mode') <> 'replace' AND is_rounded(stored.played_at);

SELECT
    count(*),
    count(*) - (SELECT count(*) FROM arrivals) + (SELECT count(*) FROM outdated),
    (SELECT count(*) FROM outdated)
FROM candidates;
