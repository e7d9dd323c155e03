-- The path of every key, and of every key one level down, in the order first seen.
WITH outer_keys AS (
    SELECT key, min((record, place)) AS seen FROM (
        SELECT record, unnest(keys) AS key, generate_subscripts(keys, 1) AS place
        FROM (SELECT json_keys(json) AS keys, min(rowid) AS record FROM {records} GROUP BY keys)
    )
    GROUP BY key
),

inner_keys AS (
    SELECT DISTINCT member.key AS outer_key, unnest(json_keys(member.value)) AS key
    FROM (FROM {records} LIMIT 1000) AS first, json_each(first.json) AS member
    WHERE member.type = 'OBJECT' AND json_type(first.json) = 'OBJECT'
)

SELECT path FROM (
    SELECT [key] AS path, seen FROM outer_keys WHERE key NOT IN (SELECT outer_key FROM inner_keys)
    UNION ALL
    SELECT [outer_key, key], NULL FROM inner_keys
)
ORDER BY seen, path;
