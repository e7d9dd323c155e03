-- The popular artists, less some, in the columns of a user's list.
SELECT (row_number() OVER (ORDER BY p.rank))::INTEGER AS rank, artist_id, name,
       listeners::FLOAT AS score, 'popular' AS source
FROM popular_artists p
LEFT JOIN artists USING (artist_id)
WHERE artist_id NOT IN (SELECT unnest(?::VARCHAR[]))
ORDER BY p.rank
