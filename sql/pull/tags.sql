-- Each tag of each artist, in one letter case. Repeated rows are summed, and no weight counts 1.
SELECT position, lower(trim(tag)) AS tag, sum(coalesce(weight, 1)::DECIMAL(38, 9))::FLOAT AS weight
FROM artist_tags JOIN artist_positions ON id = artist_id
WHERE trim(tag) <> '' AND coalesce(weight, 1) > 0
GROUP BY ALL
