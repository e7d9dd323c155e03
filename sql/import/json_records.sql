-- A JSON file's records, in order. In JSON Lines, a line that is not JSON becomes null.
CREATE TABLE {records} AS
SELECT json, NULL::VARCHAR AS owner
FROM read_json_objects(?, format = ?, ignore_errors = ?, maximum_object_size = ?);
