-- Numbers the ids in their order as text, so that a tie broken by position is broken by id.
CREATE OR REPLACE TEMP TABLE {kind}_positions AS
SELECT id, (row_number() OVER (ORDER BY id) - 1)::INTEGER AS position
FROM (SELECT DISTINCT id FROM ({ids}) AS given(id))
WHERE id NOT IN (SELECT unnest($forgotten::VARCHAR[]))
