-- What a publish needs in the release's connection: macros for text that the other database
-- cannot store, and a table for each owner's checksum.
CREATE TEMP MACRO is_unstorable(cell) AS cell NOTNULL AND CASE
    WHEN {pattern} = '\x00' THEN contains(cell::VARCHAR, chr(0))  -- the usual case, and quicker
    ELSE regexp_matches(cell::VARCHAR, {pattern})
END;

CREATE TEMP MACRO storable(cell) AS regexp_replace(cell::VARCHAR, {pattern}, {replacement}, 'g');

CREATE TEMP TABLE _recsys_checksums (
    table_name VARCHAR, owner VARCHAR, checksum BIGINT, row_count BIGINT
);
