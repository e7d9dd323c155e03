-- Tags that letter case or spaces would split, that have no weight, or whose artist is not listed.
SELECT rowid FROM artist_tags
WHERE (tag = lower(trim(tag)) AND weight >= 0 AND isfinite(weight)) IS NOT TRUE
    OR artist_id NOT IN (SELECT artist_id FROM artists)
