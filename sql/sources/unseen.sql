-- Adds the positions of the rows that were not delivered before, from slice $1 of $2.
-- Identical rows are counted: if two were seen and three come, one is new.
INSERT INTO unseen
WITH slice AS (FROM row_hashes WHERE value % $2::UBIGINT = $1::UBIGINT),

-- The only row with its value, then and now, is the same row, even if it has been edited.
in_doubt AS (
    SELECT value FROM slice GROUP BY value
    HAVING count(*) <> 2 OR count(position) <> 1 OR value = hash(NULL::VARCHAR)
)

SELECT position FROM slice SEMI JOIN in_doubt USING (value)
WINDOW alike AS (PARTITION BY value, content)
QUALIFY position IS NOT NULL AND row_number() OVER (alike ORDER BY position NULLS LAST)
    > count(*) FILTER (position IS NULL) OVER alike;
