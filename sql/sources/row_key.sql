-- The number that stands for a row's key in a ledger. Ledgers store it, so it must never change.
-- It is the same after a column's type changes, as from integer to text, or from seconds to a time.
CREATE OR REPLACE MACRO row_key_of(text) AS CASE
    WHEN try_cast(text AS BIGINT)::VARCHAR = text THEN text::BIGINT
    WHEN text LIKE '____-__-__%' AND try_cast(text AS TIMESTAMP) IS NOT NULL THEN if(
        epoch_us(text::TIMESTAMP) % 1000000 = 0,
        epoch_us(text::TIMESTAMP) // 1000000, epoch_us(text::TIMESTAMP))
    ELSE (md5_number_lower(text) >> 1)::BIGINT END;
