SELECT alias_id, max(name) AS name
FROM resolved_aliases JOIN artists ON artists.artist_id = alias_id
WHERE name IS NOT NULL
GROUP BY alias_id
ORDER BY alias_id
