-- The brackets, outside strings, of each record that has enough of them to nest too deep.
SELECT regexp_replace(json, '"(?:[^"\\]|\\.)*"|[^\[\]{{}}"]+', '', 'g')
FROM {records}
WHERE strlen(json) - strlen(replace(replace(json, '[', ''), '{{', '')) > ?;
