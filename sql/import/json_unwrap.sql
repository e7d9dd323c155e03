-- The rows in each page, with the user that the page names. A page of one row may have no list.
CREATE OR REPLACE TABLE {records} AS
SELECT unnest(if(json_type(page) = 'ARRAY', page -> '$[*]', [page])) AS json, owner
FROM (SELECT json -> {rows} AS page, coalesce({owners}) AS owner FROM {records});
