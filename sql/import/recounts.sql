-- How many counts differ from the stored one or from an earlier file's, with one example.
SELECT count(*) OVER (), * FROM (
    SELECT user_id, artist_id, old_play_count, play_count FROM changes
    WHERE {changes} AND play_count <> old_play_count
    UNION
    SELECT user_id, artist_id, arg_min(total, source), arg_max(total, source) FROM (
        SELECT user_id, artist_id, source, sum(play_count) AS total FROM kept
        SEMI JOIN (FROM incoming WHERE source IS NULL) USING (user_id, artist_id)
        WHERE {files} GROUP BY ALL
    )
    GROUP BY ALL HAVING min(total) <> max(total)
)
ORDER BY user_id, artist_id
LIMIT 1;
