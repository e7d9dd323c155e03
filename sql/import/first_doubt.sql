-- The position and cause of the first bad row whose cell in this column can be read in two ways.
SELECT file_row_number, split_part(verdict, chr(10), 2)
FROM {rows},
LATERAL (SELECT try_cast(split_part(verdict, chr(10), 3) AS JSON) ->> '{column}' AS text)
WHERE verdict IS NOT NULL
    AND if('{variable}' = 'date_order', is_doubtful_date(text), is_doubtful_number(text))
ORDER BY file_row_number
LIMIT 1;
