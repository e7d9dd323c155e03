-- The valid rows of all inputs, with a column for every role. `position` orders them.
CREATE OR REPLACE TEMP VIEW valid AS
SELECT *, (source::BIGINT << 40) + file_row_number AS position FROM (
    {inputs}
    UNION ALL BY NAME
    SELECT
        '' AS user_id, '' AS artist_id, '' AS friend_id, '' AS artist_name, '' AS name,
        0::DOUBLE AS value, NULL::TIMESTAMP AS moment
    WHERE false
);

CREATE OR REPLACE TEMP VIEW fingerprints AS
SELECT md5_number_lower(concat_ws(
    chr(31), user_id, coalesce(artist_id, artist_name), value::BIGINT, epoch_us(moment)
)) AS fingerprint
FROM valid;
