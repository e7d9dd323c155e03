-- How much of the catalogue the lists reach, by the model that filled the row, and in all.
SELECT coalesce(source, 'all') AS source,
       count(*) AS list_rows,
       count(DISTINCT artist_id) AS artists,
       count(DISTINCT artist_id) / (SELECT count(*) FROM artists) AS share_of_catalogue
FROM recommendations
GROUP BY ROLLUP (recommendations.source)
ORDER BY list_rows DESC, source
