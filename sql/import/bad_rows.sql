-- The position, cause and cells of the first bad rows; of all, if the limit is null.
SELECT file_row_number, split_part(verdict, chr(10), 2), split_part(verdict, chr(10), 3)
FROM {rows}
WHERE prefix(verdict, 'bad' || chr(10))
ORDER BY file_row_number
LIMIT ?;
