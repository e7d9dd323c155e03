-- Some rows of each table of pairs. A pair is taken if its hash is low, so samples of
-- different days hold the same pairs, and can be compared. `share` is the fraction taken.
WITH pairs AS NOT MATERIALIZED (
    SELECT 'listens' AS source, user_id, artist_id, NULL::VARCHAR AS friend_id,
           play_count::DOUBLE AS value, {listens}::DOUBLE AS share
    FROM listens WHERE hash(user_id, artist_id) <= {listens_hash}::UBIGINT
    UNION ALL
    SELECT 'plays', user_id, artist_id, NULL, epoch(played_at), {plays}
    FROM plays WHERE hash(user_id, artist_id) <= {plays_hash}::UBIGINT
    UNION ALL
    SELECT 'ratings', user_id, artist_id, NULL, rating, {ratings}
    FROM ratings WHERE hash(user_id, artist_id) <= {ratings_hash}::UBIGINT
    UNION ALL
    SELECT 'trust_edges', user_id, NULL, friend_id, NULL, {trust_edges}
    FROM trust_edges WHERE hash(user_id, friend_id) <= {trust_edges_hash}::UBIGINT
)
SELECT *, count(*) AS copies FROM pairs GROUP BY ALL
