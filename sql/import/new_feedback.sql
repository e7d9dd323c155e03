-- The rows of `kept` that `feedback` lacks. A repeated row is stored once, but skips are counted:
-- the table ends up with as many skips at one moment as it had, or as the file that has most.
CREATE OR REPLACE TEMP TABLE incoming_feedback AS
SELECT user_id, artist_id, kind, moment, copy, unnest(arg_max(struct_pack(given_at, row_order), row_order))
FROM (
    SELECT *, if(kind = 'skip', dense_rank() OVER same_skips, 1) AS copy
    FROM (SELECT *, {moment} AS moment FROM kept)
    WINDOW same_skips AS (
        PARTITION BY user_id, artist_id, kind, moment, source
        ORDER BY if(given_at IS NULL, row_order::UBIGINT, {identity})
    )
)
GROUP BY user_id, artist_id, kind, moment, copy;

CREATE OR REPLACE TEMP TABLE new_feedback AS
SELECT new.* FROM incoming_feedback AS new
LEFT JOIN (
    SELECT user_id, artist_id, kind, {moment} AS moment, count(*) AS copies
    FROM feedback SEMI JOIN incoming_feedback USING (user_id, artist_id) GROUP BY ALL
) AS old ON old.user_id = new.user_id AND old.artist_id = new.artist_id AND old.kind = new.kind
    AND old.moment IS NOT DISTINCT FROM new.moment
WHERE copy > coalesce(copies, 0);

SELECT (SELECT count(*) FROM incoming_feedback), count(*) FROM new_feedback;
