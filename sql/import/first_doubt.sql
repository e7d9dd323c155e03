-- The first row with a value that can be read in two ways.
SELECT file_row_number, split_part(verdict, chr(10), 2)
FROM {rows}
WHERE split_part(verdict, chr(10), 1) IN ('decimal_mark', 'date_order')
ORDER BY file_row_number
LIMIT 1;
