-- Types a source's text, and gives each row a verdict: null (valid), 'blank', why it is left out,
-- or three lines: 'bad'; the cause; the row as JSON.
COPY (
    WITH texts AS (
        SELECT {texts}, {passed_on} ({blank}) AS is_blank,
            ({format_fault})::VARCHAR AS format_fault, {unwanted} AS unwanted
        FROM ({source})
    ),
    typed AS (SELECT *, {typed} FROM texts),
    judged AS (SELECT *, coalesce(format_fault, {faults}) AS fault FROM typed)

    SELECT {kept}, CASE
        WHEN is_blank THEN 'blank'
        WHEN unwanted IS NOT NULL AND format_fault IS NULL THEN unwanted
        WHEN fault IS NOT NULL THEN concat_ws(chr(10), 'bad', fault, json_object({row})::VARCHAR)
        ELSE {left_out}
    END AS verdict
    FROM judged
) TO {path} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0);
