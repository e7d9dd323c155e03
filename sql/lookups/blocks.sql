-- The blocks and dislikes that keep artist $2, by any of its ids, from user $1; from everyone if that is null.
WITH RECURSIVE ids AS (
    SELECT $2::VARCHAR AS id UNION SELECT alias_id FROM artist_aliases JOIN ids ON id = artist_id
)
SELECT 1 FROM blocked_artists WHERE artist_id IN (FROM ids) AND (user_id IS NULL OR user_id = $1)
UNION ALL
SELECT 1 FROM dislikes WHERE artist_id IN (FROM ids) AND user_id = $1
UNION ALL
SELECT 1 FROM group_blocks
WHERE group_name IN (SELECT group_name FROM user_groups WHERE user_id = $1) AND (
    artist_id IN (FROM ids) OR lower(trim(tag)) IN (
        SELECT lower(trim(tag)) FROM artist_tags
        WHERE artist_id IN (FROM ids) AND coalesce(weight, 1) > 0
    )
)
