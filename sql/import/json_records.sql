-- A JSON file's records, in order. In JSON Lines, a line that is not JSON becomes null.
CREATE TABLE {records} AS
SELECT json FROM read_json_objects(
    $path, format = $form, ignore_errors = $has_lines, maximum_object_size = $largest
);
