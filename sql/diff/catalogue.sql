-- Of one side's first tens: the different artists, their share of the catalogue, and the mean number
-- of listeners of a listed artist.
SELECT count(*), count(*) / nullif((SELECT count(*) FROM {side}.artists), 0),
       sum({lists} * coalesce(listeners, 0)) / sum({lists})
FROM exposure LEFT JOIN listeners USING (artist_id)
WHERE {lists} > 0
