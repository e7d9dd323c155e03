-- Lists that hold something twice.
SELECT {owner} AS owner_id, {sublist} AS sublist, {member} FROM {table}
GROUP BY ALL HAVING count(*) > 1
