-- Each way in which the rows give an artist, in the order first seen.
SELECT naming, artist_id, artist_name
FROM {allowed}
WHERE naming <> 'id'
GROUP BY ALL
ORDER BY min(position);
