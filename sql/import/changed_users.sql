-- The users whose new records are not just their old ones, told by a checksum.
CREATE OR REPLACE TEMP VIEW both_sides AS
SELECT *, 1 AS copies, true AS is_new FROM {new}
UNION ALL BY NAME SELECT *, false AS is_new FROM ({old});

CREATE OR REPLACE TEMP TABLE changed_users AS
SELECT user_id FROM both_sides GROUP BY user_id
HAVING bool_or(is_new) AND 0 <> sum(if(is_new, copies, -copies)
    * (hash(hash(artist_id, played_at, track_hash, seconds_before, has_artist_id)) >> 1)::BIGINT);
