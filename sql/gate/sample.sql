-- Some rows of each table of pairs. A pair is taken if its hash is low, so samples of
-- different days hold the same pairs, and can be compared. `share` is the fraction taken.
WITH pairs AS NOT MATERIALIZED (
    SELECT 'listens' AS source, user_id, artist_id, NULL::VARCHAR AS friend_id,
           play_count::DOUBLE AS value, {listens}::DOUBLE AS share
    FROM listens WHERE hash(user_id, artist_id) % 1e9::INTEGER < {listens} * 1e9
    UNION ALL
    SELECT 'plays', user_id, artist_id, NULL, epoch(played_at), {plays}
    FROM plays WHERE hash(user_id, artist_id) % 1e9::INTEGER < {plays} * 1e9
    UNION ALL
    SELECT 'ratings', user_id, artist_id, NULL, rating, {ratings}
    FROM ratings WHERE hash(user_id, artist_id) % 1e9::INTEGER < {ratings} * 1e9
    UNION ALL
    SELECT 'trust_edges', user_id, NULL, friend_id, NULL, {trust_edges}
    FROM trust_edges WHERE hash(user_id, friend_id) % 1e9::INTEGER < {trust_edges} * 1e9
)
SELECT *, count(*) AS copies FROM pairs GROUP BY ALL
