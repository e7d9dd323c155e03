-- A row count and a checksum of each input, whatever the order of its rows. The outer hash keeps
-- two changes from cancelling in the sum. Times have entries of their own, since few stages read
-- them.
SELECT 'listens', count(*), sum(hash(hash(user_id, artist_id, play_count))) FROM listens
UNION ALL SELECT 'listen_times', count(*), sum(hash(hash(user_id, artist_id, last_played_at)))
    FROM listens WHERE last_played_at IS NOT NULL
UNION ALL SELECT 'plays', count(*), sum(hash(hash(user_id, artist_id))) FROM plays
UNION ALL SELECT 'play_times', count(*), sum(hash(hash(user_id, artist_id, played_at)))
    FROM plays WHERE played_at IS NOT NULL
UNION ALL SELECT 'ratings', count(*), sum(hash(hash(user_id, artist_id, rating, rated_at))) FROM ratings
UNION ALL SELECT 'trust_edges', count(*), sum(hash(hash(user_id, friend_id))) FROM trust_edges
UNION ALL SELECT 'users', count(*), sum(hash(user_id)) FROM users
UNION ALL SELECT 'artists', count(*), sum(hash(artist_id)) FROM artists
UNION ALL SELECT 'artist_names', count(name), sum(hash(hash(artist_id, name))) FROM artists
UNION ALL SELECT 'artist_tags', count(*), sum(hash(hash(artist_id, tag, weight))) FROM artist_tags
UNION ALL SELECT 'artist_debuts', count(*), sum(hash(hash(artist_id, debuted_at))) FROM artist_debuts
UNION ALL SELECT 'artist_aliases', count(*), sum(hash(hash(alias_id, artist_id))) FROM artist_aliases
UNION ALL SELECT 'user_groups', count(*), sum(hash(hash(user_id, group_name))) FROM user_groups
UNION ALL SELECT 'group_blocks', count(*), sum(hash(hash(group_name, artist_id, tag))) FROM group_blocks
UNION ALL SELECT 'blocked_tags', count(*), sum(hash(hash(artist_id, tag, weight))) FROM artist_tags
    WHERE lower(trim(tag)) IN (SELECT lower(trim(tag)) FROM group_blocks WHERE tag IS NOT NULL)
UNION ALL SELECT 'blocked_artists', count(*), sum(hash(hash(artist_id, user_id))) FROM blocked_artists
UNION ALL SELECT 'blocked_friends', count(*), sum(hash(hash(user_id, friend_id))) FROM blocked_friends
UNION ALL SELECT 'withheld', count(*), sum(hash(artist_id)) FROM ({withheld})
