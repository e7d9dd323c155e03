-- Each spell, with the day from which it is counted, and what its user did before the experiment.
-- Where there are impressions, a user is counted only once they have been shown something.
WITH playing AS (
    SELECT user_id, sum(plays) AS all_plays,
           sum(plays) FILTER (moment > since - INTERVAL 28 DAY) AS plays,
           count(DISTINCT day) FILTER (moment > since - INTERVAL 28 DAY) AS active_days
    FROM heard JOIN members USING (user_id) WHERE moment <= since GROUP BY user_id
),
discovering AS (
    SELECT user_id, count(*) AS all_artists,
           count(*) FILTER (moment > since - INTERVAL 28 DAY) AS discoveries
    FROM first_heard JOIN members USING (user_id) WHERE moment <= since GROUP BY user_id
)
SELECT
    member, variant, phase,
    shown_at IS NOT NULL AND shown_at <= s.until OR NOT EXISTS (FROM first_shown) AS is_counted,
    greatest(s.since, shown_at)::DATE AS first_day,
    coalesce(COLUMNS(['all_plays', 'plays', 'active_days', 'all_artists', 'discoveries']), 0)::DOUBLE
FROM spells s
JOIN members USING (user_id)
LEFT JOIN first_shown USING (user_id)
LEFT JOIN playing USING (user_id)
LEFT JOIN discovering USING (user_id)
ORDER BY spell
