-- Each artist that any group is blocked from, with a bit for each of the numbered groups.
WITH tag_rules AS (
    SELECT DISTINCT group_name, lower(trim(tag)) AS tag FROM group_blocks WHERE tag IS NOT NULL
),
blocked AS (
    SELECT group_name, artist_id FROM group_blocks WHERE artist_id IS NOT NULL
    UNION ALL
    SELECT group_name, artist_id
    FROM artist_tags t JOIN tag_rules ON tag_rules.tag = lower(trim(t.tag))
    WHERE coalesce(weight, 1) > 0
)
SELECT coalesce(r.artist_id, blocked.artist_id) AS artist_id,
       bitstring_agg(group_number, 0, {last_bit})::BLOB AS bits
FROM blocked
JOIN numbered_groups USING (group_name)
LEFT JOIN resolved_aliases r ON r.alias_id = blocked.artist_id
GROUP BY 1
ORDER BY 1
