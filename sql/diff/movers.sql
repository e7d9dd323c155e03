-- The artists whose number of first tens grows most, or with a $sign of -1, shrinks most.
SELECT artist_id, name, was, now
FROM exposure LEFT JOIN artist_names USING (artist_id)
WHERE $sign * (now - was) > 0
ORDER BY $sign * (now - was) DESC, artist_id
LIMIT $most
