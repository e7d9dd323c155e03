-- The rows, with the id that was found for each artist that came with a name.
CREATE OR REPLACE TEMP VIEW kept AS
SELECT given.* REPLACE (coalesce(found.artist_id, given.artist_id) AS artist_id)
FROM {allowed} AS given
LEFT JOIN artist_ids AS found
    ON found.naming = given.naming
    AND found.given_id IS NOT DISTINCT FROM given.artist_id
    AND found.name IS NOT DISTINCT FROM given.artist_name;
