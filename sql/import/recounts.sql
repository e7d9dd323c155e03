-- How many counts differ from the stored one or from an earlier file's, with one example.
SELECT count(*) OVER (), * FROM (
    SELECT user_id, artist_id, old_count, play_count FROM matched WHERE play_count <> old_count
    UNION
    SELECT user_id, artist_id, arg_min(play_count, source), arg_max(play_count, source)
    FROM per_file
    GROUP BY user_id, artist_id
    HAVING min(play_count) <> max(play_count)
)
ORDER BY user_id, artist_id
LIMIT 1;
