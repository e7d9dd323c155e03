-- A file that is one object around one list of objects has its rows in that list.
CREATE OR REPLACE TABLE wrapped AS
SELECT member FROM (
    SELECT unnest(json -> '$.*') AS member FROM {records}
    WHERE (SELECT count(*) FROM {records}) = 1
)
WHERE json_type(member, '$[0]') = 'OBJECT'
QUALIFY count(*) OVER () = 1;

DELETE FROM {records} WHERE EXISTS (FROM wrapped);
INSERT INTO {records} SELECT unnest(member -> '$[*]') FROM wrapped;
