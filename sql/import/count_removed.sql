-- The stored rows that a replacement does not bring back.
SELECT count(*) FROM {table} AS stored ANTI JOIN incoming AS new ON {same_key};
