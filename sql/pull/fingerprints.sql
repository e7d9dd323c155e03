-- A row count and a checksum of each input, whatever the order of its rows. The outer hash keeps
-- two changes from cancelling in the sum.
SELECT 'listens', count(*), sum(hash(hash(user_id, artist_id, play_count))) FROM listens
UNION ALL SELECT 'plays', count(*), sum(hash(hash(user_id, artist_id))) FROM plays
UNION ALL SELECT 'ratings', count(*), sum(hash(hash(user_id, artist_id, rating, rated_at))) FROM ratings
UNION ALL SELECT 'trust_edges', count(*), sum(hash(hash(user_id, friend_id))) FROM trust_edges
UNION ALL SELECT 'users', count(*), sum(hash(user_id)) FROM users
UNION ALL SELECT 'artists', count(*), sum(hash(artist_id)) FROM artists
UNION ALL SELECT 'artist_names', count(name), sum(hash(hash(artist_id, name))) FROM artists
UNION ALL SELECT 'blocked_artists', count(*), sum(hash(hash(artist_id, user_id))) FROM blocked_artists
UNION ALL SELECT 'blocked_friends', count(*), sum(hash(hash(user_id, friend_id))) FROM blocked_friends
