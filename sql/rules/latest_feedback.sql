-- For each user and artist, the latest of follow, like, dislike and clear, with aliases resolved.
-- A row with no time counts as given at the latest time among the rows inserted before it. Of two
-- rows with one time, the one inserted later holds.
SELECT user_id, artist_id,
       unnest(arg_max(struct_pack(kind, given_at, inserted), (counts_at, inserted)))
FROM (
    SELECT *, coalesce(given_at, max(given_at) OVER so_far, '-infinity') AS counts_at
    FROM (
        SELECT user_id, coalesce(r.artist_id, f.artist_id) AS artist_id, kind, given_at,
               f.{order} AS inserted
        FROM {rows} f LEFT JOIN resolved_aliases r ON r.alias_id = f.artist_id
        WHERE kind <> 'skip'
    )
    WINDOW so_far AS (PARTITION BY user_id, artist_id ORDER BY inserted ROWS UNBOUNDED PRECEDING)
)
GROUP BY user_id, artist_id
