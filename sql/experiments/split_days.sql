-- For each spell and each day on which its user was active: the metrics of a split.
SELECT spell, day, sum(discoveries)::DOUBLE AS discoveries, sum(plays) AS plays, 1::DOUBLE AS active_days
FROM (
    SELECT user_id, moment, day, 0 AS discoveries, plays FROM heard
    UNION ALL SELECT user_id, moment, day, 1, 0 FROM first_heard
)
JOIN spells USING (user_id)
WHERE moment > since AND moment <= until
GROUP BY spell, day
