-- Views of the feedback and promotions that hold now, with aliases resolved.

CREATE OR REPLACE TEMP VIEW latest_feedback AS {latest_feedback};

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
