-- Types the text in `cells`, and gives each row a verdict: null (valid), 'blank', 'left out: why',
-- or three lines: 'bad' or the variable that would settle a doubt; the cause; the row as JSON.
CREATE OR REPLACE VIEW checked AS
WITH typed AS (
    SELECT
        *,
        CASE WHEN has('value') THEN read_number(value) END AS number,
        CASE WHEN has('moment') THEN read_time(moment) END AS instant
    FROM cells
),

judged AS (
    SELECT *, coalesce(
        format_fault,
        CASE WHEN has('user_id') THEN id_fault('user_id', user_id) END,
        CASE WHEN has('friend_id') THEN id_fault('friend_id', friend_id) END,
        CASE
            WHEN has('artist_name') AND artist_id IS NULL THEN CASE
                WHEN coalesce(trim(artist_name), '') = '' THEN 'the artist is empty' END
            WHEN has('artist_id') THEN id_fault('artist_id', artist_id)
        END,
        CASE WHEN has('artist_name') THEN name_fault(artist_name) END,
        CASE WHEN has('name') THEN name_fault(name) END,
        CASE WHEN has('value') AND (
            number IS NULL OR NOT abs(number) <= 1e9
            OR getvariable('value_name') = 'play_count' AND (number < 0 OR number <> trunc(number))
        ) THEN getvariable('value_name') || ' ' || CASE
            WHEN value IS NULL THEN 'is missing'
            WHEN number IS NULL AND is_doubtful_number(value) THEN shown(value)
                || ' could have decimals or thousands. Give --decimal point or --decimal comma.'
            WHEN number IS NULL THEN shown(value) || ' is not a number'
            WHEN NOT isfinite(number) THEN shown(value) || ' is not finite'
            WHEN getvariable('value_name') <> 'play_count' OR number > 1e12
                THEN shown(value) || ' is too large'
            WHEN number < 0 THEN shown(value) || ' is negative'
            WHEN number <> trunc(number) THEN shown(value) || ' is not a whole number'
        END END,
        CASE
            WHEN NOT has('moment') THEN NULL
            WHEN instant BETWEEN '1900-01-01' AND '2200-01-01' OR means_no_time(moment) THEN NULL
            WHEN instant IS NULL AND getvariable('date_order') IS NULL AND is_doubtful_date(moment)
                THEN getvariable('moment_name') || ' ' || shown(moment) || ' could start with the '
                    || 'day or the month. Give --date-order dmy or --date-order mdy.'
            ELSE getvariable('moment_name') || ' ' || shown(moment) || ' is not a time (--column '
                || getvariable('moment_name') || '= ignores the column)'
        END
    ) AS fault
    FROM typed
)

SELECT
    user_id, artist_id, friend_id, artist_name, name,
    number AS value,
    -- Services date a play of unknown time to the start of 1970.
    CASE WHEN NOT getvariable('is_history') OR instant >= '1971-01-01' THEN instant END AS moment,
    CASE
        WHEN is_blank THEN 'blank'
        WHEN left_out IS NOT NULL AND format_fault IS NULL THEN 'left out: ' || left_out
        WHEN fault IS NOT NULL THEN concat_ws(
            chr(10),
            CASE
                WHEN suffix(fault, '--decimal comma.') THEN 'decimal_mark'
                WHEN suffix(fault, '--date-order mdy.') THEN 'date_order'
                ELSE 'bad'
            END,
            fault,
            json_merge_patch('{}', json_object(
                'user_id', user_id, 'artist_id', artist_id, 'friend_id', friend_id,
                'artist_name', artist_name, 'name', name,
                coalesce(getvariable('value_name'), 'value'), judged.value,
                coalesce(getvariable('moment_name'), 'time'), judged.moment
            ))::VARCHAR)
        WHEN has('friend_id') AND number <= 0 THEN 'left out: distrust (weight of 0 or less)'
        WHEN has('friend_id') AND user_id = friend_id THEN 'left out: edges from a user to themselves'
    END AS verdict
FROM judged;
