-- How many rows are sent with a replacement character, and how many are left out for an id.
SELECT count(*) FILTER (NOT ({bad_id})), count(*) FILTER ({bad_id}) FROM {table} WHERE {bad_text};
