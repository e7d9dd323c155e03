-- Lists that hold something twice. Hashes find the suspects quickly, and the ids confirm them.
WITH suspects AS MATERIALIZED (
    SELECT {owner} AS owner_id
    FROM {table}
    GROUP BY ALL
    HAVING list_unique(list(hash({member}))) <> count(*)
)
SELECT {owner} AS owner_id, {member}
FROM {table} SEMI JOIN suspects ON {owner} IS NOT DISTINCT FROM owner_id
GROUP BY ALL
HAVING count(*) > 1
