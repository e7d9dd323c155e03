-- The published tables. Rows are written in the order of their first column, then of rank.
CREATE TABLE inferred_trust_edges (user_id VARCHAR, friend_id VARCHAR, score FLOAT, run_id INTEGER);
CREATE TABLE artist_neighbors (artist_id VARCHAR, rank INTEGER, neighbor_id VARCHAR, similarity FLOAT);
CREATE TABLE artist_reverse_neighbors (artist_id VARCHAR, rank INTEGER, neighbor_id VARCHAR, similarity FLOAT);
CREATE TABLE predicted_ratings (user_id VARCHAR, rank INTEGER, artist_id VARCHAR, rating FLOAT);
CREATE TABLE feltpn_recommendations (user_id VARCHAR, rank INTEGER, artist_id VARCHAR, score FLOAT);
CREATE TABLE friend_suggestions (user_id VARCHAR, rank INTEGER, friend_id VARCHAR, score FLOAT);
CREATE TABLE recommendations (
    user_id VARCHAR, rank INTEGER, artist_id VARCHAR, score FLOAT, source VARCHAR,
    because_artist_id VARCHAR
);
CREATE TABLE popular_artists (rank INTEGER, artist_id VARCHAR, listeners INTEGER);
CREATE TABLE artists (artist_id VARCHAR, name VARCHAR);
CREATE TABLE release (run_id INTEGER, published_at TIMESTAMP);
