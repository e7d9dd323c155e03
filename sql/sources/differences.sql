-- Compares `arrived` with the ledger's rows in `known`, and leaves the rows that have no match in the
-- compared columns in `fresh` and `former`. If two identical rows are known and three come, one is
-- fresh.
CREATE OR REPLACE TEMP VIEW hashed AS
SELECT row_order AS id, 1 AS sign, hash(hash({compared})) AS content FROM arrived
UNION ALL
SELECT row_id, -1, hash(hash({compared})) FROM known;

-- Sums over a million parts rule out most rows, in a fraction of the memory of grouping them all.
CREATE OR REPLACE TEMP TABLE differing_parts AS
SELECT content >> 44 AS part FROM hashed GROUP BY part HAVING sum(sign * (content >> 1)::BIGINT) <> 0;

CREATE OR REPLACE TEMP TABLE unequal AS
SELECT id, sign, content FROM hashed WHERE content >> 44 IN (FROM differing_parts)
QUALIFY row_number() OVER (PARTITION BY content, sign ORDER BY id DESC)
    <= sign * sum(sign) OVER (PARTITION BY content);

-- One input row can give several rows, such as an artist's tags, so `row_order` is not enough.
CREATE OR REPLACE TEMP TABLE fresh AS
SELECT row_key, row_place, {columns}, row_order, NULL::VARCHAR AS fate FROM arrived
SEMI JOIN unequal ON sign = 1 AND id = row_order AND content = hash(hash({compared}));

CREATE OR REPLACE TEMP TABLE former AS
SELECT row_id, row_key, row_place, is_present, {columns}, NULL::VARCHAR AS fate FROM known
WHERE row_id IN (SELECT id FROM unequal WHERE sign = -1);

DROP TABLE unequal;
