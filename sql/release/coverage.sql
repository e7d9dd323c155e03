-- How many lists there are, and how many different things they offer.
SELECT count(DISTINCT {owner}), count(DISTINCT {member}) FROM {catalog}.{table} WHERE {depth}
