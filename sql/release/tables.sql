-- The published tables. Rows are written in the order of their first column, then of rank.
-- Naming a compression spares DuckDB trying each; scores and short ids are not worth compressing.
CREATE TABLE inferred_trust_edges (user_id VARCHAR, friend_id VARCHAR, score FLOAT, run_id INTEGER);
CREATE TABLE artist_neighbors (artist_id {owner}, rank {rank}, neighbor_id {artist}, similarity {score});
CREATE TABLE artist_reverse_neighbors (artist_id {owner}, rank {rank}, neighbor_id {artist}, similarity {score});
CREATE TABLE predicted_ratings (user_id {owner}, rank {rank}, artist_id {artist}, rating {score});
CREATE TABLE feltpn_recommendations (user_id {owner}, rank {rank}, artist_id {artist}, score {score});
CREATE TABLE friend_suggestions (user_id {owner}, rank {rank}, friend_id VARCHAR, score {score});
CREATE TABLE recommendations (
    user_id {owner}, rank {rank}, artist_id {artist}, score {score}, source VARCHAR,
    because_artist_id VARCHAR
);
CREATE TABLE popular_artists (rank INTEGER, artist_id VARCHAR, listeners INTEGER);
CREATE TABLE artists (artist_id VARCHAR, name VARCHAR);
CREATE TABLE release (run_id INTEGER, published_at TIMESTAMP);
