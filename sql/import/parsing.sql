-- How text becomes numbers and times. `staging.py` sets the variables.

CREATE MACRO shown(text) AS to_json(if(length(text) > 60, left(text, 60) || '…', text))::VARCHAR;

-- A whole number in a float column is the id 7, not 7.0, while the type still has every digit.
CREATE MACRO float_text(number, exact_below) AS CASE
    WHEN isnan(number) THEN NULL
    WHEN abs(number) >= exact_below THEN printf('%.16e', number)
    WHEN number = trunc(number) THEN number::BIGINT::VARCHAR
    ELSE number::VARCHAR END;

-- Numbers. Only a form such as 1,234 or 1.234 depends on the decimal mark.

CREATE MACRO with_point(text) AS try_cast(CASE
    WHEN regexp_full_match(text, '[+-]?[1-9]\d{0,2}((,\d\d)*,\d{3}|[\pZ''’]\d{3})+(\.\d*)?')
    THEN regexp_replace(text, '[,\pZ''’]', '', 'g') ELSE text END AS DOUBLE);

CREATE MACRO with_comma(text) AS with_point(translate(text, '.,', ',.'));

CREATE MACRO is_doubtful_number(text) AS
    regexp_full_match(text, '\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*');

CREATE MACRO read_number(text) AS coalesce(
    CASE WHEN strlen(text) < 5 OR NOT contains(text, '.') THEN try_cast(text AS DOUBLE) END,
    CASE
        WHEN NOT is_doubtful_number(text) THEN coalesce(with_point(text), with_comma(text))
        WHEN getvariable('decimal_mark') = 'point' THEN with_point(text)
        WHEN getvariable('decimal_mark') = 'comma' THEN with_comma(text)
    END);

-- Times, as UTC. Only a form such as 03/04/2021 depends on the order of day and month.

CREATE MACRO spaced(text) AS regexp_replace(regexp_replace(regexp_replace(
    trim(text), '^(\d+)[./-] ?(\w+)[./-] ?(\d+)', '\1 \2 \3'), '[,\pZ]+', ' ', 'g'),
    ' (UTC|GMT)$', '');

CREATE MACRO in_utc(instant) AS try(make_timestamp(epoch_us(instant)));
CREATE MACRO day_first(text) AS in_utc(try_strptime(spaced(text), day_first_formats()));
CREATE MACRO month_first(text) AS in_utc(try_strptime(spaced(text), month_first_formats()));

CREATE MACRO is_doubtful_date(text) AS
    regexp_matches(text, '^\s*\d\d?[/-]\d\d?[/-]') AND day_first(text) <> month_first(text);

-- The size of a number tells its unit. Without a heading, a small one is no sign of a time.
CREATE MACRO from_number(number) AS try(CASE
    WHEN number >= 1e17 THEN make_timestamp((number / 1e3)::BIGINT)
    WHEN number >= 1e14 THEN make_timestamp(number::BIGINT)
    WHEN number BETWEEN 19e12 AND 22e12 THEN strptime(number::BIGINT::VARCHAR, '%Y%m%d%H%M%S')
    WHEN number >= 1e11 THEN make_timestamp((number * 1e3)::BIGINT)
    WHEN number >= 1e8 THEN make_timestamp((number * 1e6)::BIGINT)
    WHEN number BETWEEN 19e6 AND 22e6 THEN strptime(number::BIGINT::VARCHAR, '%Y%m%d')
    WHEN getvariable('by_position') THEN NULL
    WHEN number BETWEEN 1900 AND 2100 AND NOT getvariable('is_export') THEN NULL  -- a year
    WHEN number BETWEEN 20000 AND 80000 AND NOT getvariable('is_export')
        THEN getvariable('day_zero')::TIMESTAMP + to_seconds(round(number * 86400))
    WHEN number >= 0 THEN make_timestamp((number * 1e6)::BIGINT)
    END);

CREATE MACRO means_no_time(text) AS text IS NULL OR lower(text) IN
    ('0', 'null', 'none', 'na', 'n/a', 'nan', 'nat', '\n', '0000-00-00', '0000-00-00 00:00:00');

CREATE MACRO parse_time(text) AS CASE
    WHEN text IS NULL OR text = '0' THEN NULL
    -- The commonest forms need neither a pattern nor a time zone.
    WHEN text LIKE '____-__-__T__:__:__Z' OR text LIKE '____-__-__ __:__:__'
        THEN try_cast(text AS TIMESTAMP)
    WHEN regexp_full_match(text, '\d+([.,]\d+)?([eE]\+?\d+)?')
        THEN from_number(try_cast(replace(text, ',', '.') AS DOUBLE))
    WHEN regexp_matches(text, '^\d{4}[/-].*\d(Z|[+-]\d\d:?\d*| UTC)?$')
        THEN in_utc(try_cast(text AS TIMESTAMPTZ))
    WHEN NOT regexp_matches(text, '^\s*\d\d?[./-] ?\d\d?[./-]')
        THEN in_utc(try_strptime(spaced(text), unmistakable_formats()))
    WHEN getvariable('date_order') = 'dmy' THEN day_first(text)
    WHEN getvariable('date_order') = 'mdy' THEN month_first(text)
    WHEN is_doubtful_date(text) THEN NULL
    ELSE coalesce(day_first(text), month_first(text))
    END;

-- Local times. An epoch time is UTC by definition; a day number or 20210131 has no zone.

CREATE MACRO is_wall_number(number) AS number BETWEEN 19e12 AND 22e12
    OR number BETWEEN 19e6 AND 22e6 OR number BETWEEN 20000 AND 80000;

CREATE MACRO lacks_zone(text) AS CASE
    WHEN regexp_full_match(text, '\d+([.,]\d+)?([eE]\+?\d+)?') THEN getvariable('epochs_are_local')
        OR is_wall_number(try_cast(replace(text, ',', '.') AS DOUBLE))
    ELSE NOT regexp_matches(text, '(\dZ|UTC|GMT|:\d\d(\.\d+)?\pZ*[+-]\d[\d:]*)\s*$') END;

CREATE MACRO from_local(wall_time) AS in_utc(timezone(getvariable('zone'), wall_time));
CREATE MACRO to_local(instant) AS timezone(getvariable('zone'), instant::TIMESTAMPTZ);

-- For the declarations of exports.

CREATE MACRO text_at(json, path) AS if(json_type(json, path) = 'VARCHAR', json ->> path, NULL);

CREATE MACRO primary_of(members) AS coalesce(
    list_filter(json_extract(members::JSON, '$[*]'), lambda m: (m ->> 'is_primary') = 'true')[1],
    json_extract(members::JSON, '$[0]'));

CREATE MACRO credit_joiner() AS '(?i)([,;]| \(?(feat|ft|featuring|with|and|vs|x|&|/)\.?) ';

-- The first artist of a credit: the one listed first, else by how many the export says there are.
CREATE MACRO first_credited(credit, listed, artists) AS CASE
    WHEN prefix(lower(credit), lower(listed)) THEN listed
    WHEN artists IS NULL OR artists = 0 THEN credit
    WHEN len(regexp_split_to_array(credit, credit_joiner())) = artists
        THEN regexp_replace(credit, credit_joiner() || '.*', '')
    ELSE regexp_replace(credit, '(?i) \(?(feat|ft|featuring)\.? .*', '') END;

-- The album's artist, if the track's credit is that name and then guests.
CREATE MACRO without_guests(credit, album_artist) AS CASE
    WHEN credit IS NULL OR prefix(lower(credit), lower(album_artist))
        AND regexp_matches(credit[length(album_artist) + 1:], '^' || credit_joiner())
    THEN album_artist ELSE credit END;

-- Of a track's artists, as a JSON list: the first who is also the album's, or else the first.
CREATE MACRO album_artist_among(artists, album_artists) AS coalesce(
    list_filter(try_cast(artists AS JSON) ->> '$[*]', lambda artist:
        list_contains(try_cast(lower(album_artists) AS JSON) ->> '$[*]', lower(artist)))[1],
    try_cast(artists AS JSON) ->> '$[0]');

-- The first name of a JSON or Python list, or else the text itself.
CREATE MACRO first_listed(text) AS CASE
    WHEN text ^@ '[{' OR text ^@ '["' AND json_valid(text)
        THEN coalesce(try_cast(text AS JSON) ->> '$[0].name', try_cast(text AS JSON) ->> '$[0]')
    WHEN regexp_matches(text, '^\[[''"\]]') THEN try_cast(text AS VARCHAR[])[1]
    ELSE text END;
