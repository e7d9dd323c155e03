-- Renumbers the lists that lost rows.
UPDATE {table} SET rank = closed.new_rank
FROM (
    SELECT rowid AS row_number, rank AS old_rank,
           row_number() OVER (PARTITION BY {owner}::VARCHAR, {sublist}::VARCHAR ORDER BY rank)
               AS new_rank
    FROM {table}
    WHERE {owner} IS NULL OR {owner}::VARCHAR IN (SELECT owner_id FROM removed)
) AS closed
WHERE {table}.rowid = closed.row_number AND old_rank <> new_rank
