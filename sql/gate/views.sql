-- The stored samples beside the new one, whose run_id is 0. `position` is the share from which on
-- a sample holds the row. Merged artists are left out, since their rows may change ids.
CREATE OR REPLACE TEMP VIEW samples AS
SELECT run_id, source, user_id, coalesce(artist_id, friend_id) AS other_id, value, copies, share,
       hash(user_id, other_id) / pow(2, 64) AS position,
       CASE source WHEN 'plays' THEN 'listens' ELSE source END AS kind
FROM (FROM input_samples UNION ALL BY NAME SELECT 0 AS run_id, * FROM new_sample) s
WHERE NOT EXISTS (FROM artist_aliases a WHERE a.alias_id = s.artist_id)
