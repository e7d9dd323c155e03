-- Aliases that the rows give two artists or, if the parameter is true, another than the stored one.
SELECT alias_id, min(artist_id), max(artist_id) FROM kept
GROUP BY 1 HAVING count(DISTINCT artist_id) > 1
UNION ALL
SELECT alias_id, old_artist_id, artist_id FROM changes WHERE ? AND row_id IS NOT NULL
ORDER BY 1;
