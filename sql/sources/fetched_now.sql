-- The staged rows in the ledger's terms, less those of the erased users in `erased_ids`.
CREATE OR REPLACE TEMP VIEW fetched_now AS
SELECT
    position, carried AS since, user_id,
    coalesce(artist_id, artist_mbid, artist, artist_name) AS artist,
    play_count, coalesce(played_at, last_played_at) AS played_at
FROM (
    FROM ({rows})
    UNION ALL BY NAME
    SELECT 0::BIGINT AS play_count, NULL::TIMESTAMP AS played_at, NULL::TIMESTAMP AS last_played_at
    WHERE false
)
WHERE user_id NOT IN (FROM erased_ids);
