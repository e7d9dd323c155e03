-- The tags that a group is blocked from and that no artist has.
SELECT lower(trim(tag)) FROM group_blocks WHERE tag IS NOT NULL
EXCEPT SELECT lower(trim(tag)) FROM artist_tags WHERE coalesce(weight, 1) > 0
ORDER BY 1
