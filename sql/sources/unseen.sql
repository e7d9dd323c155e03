-- Adds the positions of the fetched rows that source $1 has not delivered before, from slice $2
-- of $3. Identical rows are counted: if two were seen and three come, one is new.
INSERT INTO unseen
WITH new AS (
    SELECT position, hash(since) AS value, hash(user_id, artist, play_count, played_at) AS content
    FROM fetched_now WHERE value % $3 = $2
),

old AS (
    SELECT hash(since) AS value, hash(user_id, artist, play_count, played_at) AS content
    FROM fetched_rows WHERE source = $1 AND value % $3 = $2 AND value IN (SELECT value FROM new)
),

-- The only row with its value, then and now, is the same row, even if it has been edited.
in_doubt AS (
    SELECT value FROM (SELECT value, true AS is_new FROM new UNION ALL SELECT value, false FROM old)
    GROUP BY value
    HAVING count(*) <> 2 OR count_if(is_new) <> 1 OR value = hash(NULL::VARCHAR)
),

seen AS (
    SELECT value, content, count(*) AS copies FROM old SEMI JOIN in_doubt USING (value) GROUP BY ALL
)

SELECT position FROM new
SEMI JOIN in_doubt USING (value)
LEFT JOIN seen USING (value, content)
QUALIFY row_number() OVER (PARTITION BY value, content) > coalesce(copies, 0);
