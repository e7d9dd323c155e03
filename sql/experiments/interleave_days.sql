-- For each spell and day: the user's discoveries that the variant placed, less those that the control
-- did. An artist belongs to the side that had last placed it when it was played. Where there are
-- impressions it must have been shown, and it belongs to the side that had placed it then.
WITH discoveries AS (
    SELECT spell, user_id, artist_id, phase, moment, day
    FROM first_heard JOIN spells USING (user_id) WHERE moment > since AND moment <= until
),
seen AS (
    SELECT d.* REPLACE (if(EXISTS (FROM first_shown), max(shown_at), d.moment) AS moment)
    FROM discoveries d
    LEFT JOIN shown s ON s.user_id = d.user_id AND s.artist_id = d.artist_id AND shown_at <= d.moment
    GROUP BY spell, d.user_id, d.artist_id, phase, d.moment, day
),
placed AS (
    SELECT user_id, coalesce(a.artist_id, p.artist_id) AS artist_id, phase, variant, moment
    FROM experiment_placements p
    JOIN ticks USING (tick)
    LEFT JOIN resolved_aliases a ON a.alias_id = p.artist_id
    WHERE experiment = getvariable('experiment')
)
SELECT spell, day, sum(if(variant = 'control', -1, 1))::DOUBLE AS preference
FROM (
    SELECT spell, day, max((p.moment, variant))[2] AS variant
    FROM seen s JOIN placed p USING (user_id, artist_id, phase)
    WHERE p.moment < s.moment
    GROUP BY spell, day, artist_id
)
GROUP BY spell, day
