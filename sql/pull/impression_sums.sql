-- For each user: the number of their impressions, and a checksum of them. `pairs` estimates how many
-- different artists they were shown; it is 0 but for one user in 32. This is the one scan that
-- serves the fingerprint, the users' checksums and the estimate of memory.
CREATE TEMP TABLE IF NOT EXISTS impression_sums AS
SELECT user_id, count(*) AS row_count,
       sum(hash(hash(artist, shown_at, surface, position)) >> 32)::BIGINT AS checksum,
       approx_count_distinct(artist) FILTER (hash(user_id) % 32 = 0) AS pairs
FROM (SELECT *, hash(artist_id) AS artist FROM impressions)
GROUP BY user_id
