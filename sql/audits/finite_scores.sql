-- Rows whose score is missing, infinite or not a number.
SELECT rowid FROM {table} WHERE {score} IS NULL OR NOT isfinite({score})
