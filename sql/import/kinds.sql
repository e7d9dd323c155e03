-- For each kind of column: `read_KIND` types a cell, and `KIND_fault` says what is wrong with it.

CREATE MACRO read_name(text) AS text;
CREATE MACRO name_fault(label, text, _) AS CASE WHEN strlen(text) > 255 THEN CASE
    WHEN length(text) > getvariable('longest')
    THEN label || ' is over the limit of ' || getvariable('longest') || ' characters' END END;

CREATE MACRO read_id(text) AS text;
CREATE MACRO id_fault(label, id, _) AS CASE
    -- Nearly every id passes this test, which is faster than a pattern.
    WHEN id >= '$' AND id < '~' AND strlen(id) < 256 AND NOT (
        contains(id, '+') OR contains(id, chr(0)) OR contains(id, chr(9)) OR contains(id, chr(10))
    ) THEN NULL
    WHEN id IS NULL OR trim(id) = '' THEN label || ' is empty'
    WHEN getvariable('is_hand_made') AND regexp_matches(id, '[\x00\t\n]')
        THEN label || ' ' || shown(id) || ' has a tab, line break or NUL; check --delimiter'
    WHEN getvariable('is_hand_made') AND id IN ('#N/A', '#REF!', '#VALUE!', '#NAME?', '#DIV/0!')
        THEN label || ' is the spreadsheet error ' || id
    WHEN regexp_full_match(id, '\d[.,]\d+[eE]\+\d\d')
        THEN label || ' ' || id || ' was rounded as a number; export the column as text'
    ELSE name_fault(label, id, NULL) END;

CREATE MACRO read_optional_id(text) AS text;
CREATE MACRO optional_id_fault(label, id, _) AS if(id IS NULL, NULL, id_fault(label, id, NULL));

CREATE MACRO read_mbid(text) AS if(strlen(text) < 5 AND means_no_time(text), NULL, text);
CREATE MACRO mbid_fault(label, _, id) AS optional_id_fault(label, id, NULL);

CREATE MACRO read_tag(text) AS nullif(lower(trim(text)), '');
CREATE MACRO tag_fault(label, _, tag) AS id_fault(label, tag, NULL);
CREATE MACRO read_optional_tag(text) AS read_tag(text);
CREATE MACRO optional_tag_fault(label, _, tag) AS optional_id_fault(label, tag, NULL);

CREATE MACRO weighted_tag(tag, weight) AS
    {'tag': read_tag(tag), 'weight': try_cast(weight AS DOUBLE)};

-- A member of a JSON list of tags: a tag, a pair of a tag and its weight, or an object.
CREATE MACRO json_tag(member) AS CASE json_type(member)
    WHEN 'ARRAY' THEN weighted_tag(member ->> '$[0]', member ->> '$[1]')
    WHEN 'OBJECT' THEN weighted_tag(
        coalesce(member ->> 'name', member ->> 'tag', member ->> 'genre', member ->> 'key'),
        coalesce(member ->> 'weight', member ->> 'count', member ->> 'score', member ->> 'value'))
    ELSE weighted_tag(member ->> '$', NULL) END;

-- A list, an object of weights by tag, or Last.fm's object around a list or a single tag.
CREATE MACRO json_tags(cell) AS CASE
    WHEN json_type(cell, '$.tag') = 'OBJECT' THEN [json_tag(json_extract(cell, '$.tag'))]
    WHEN json_type(cell) = 'ARRAY' OR json_type(cell, '$.tag') = 'ARRAY' THEN list_transform(
        json_extract(coalesce(json_extract(cell, '$.tag'), cell), '$[*]'), lambda member: json_tag(member))
    ELSE list_transform(list_zip(json_keys(cell), cell ->> '$.*'),
        lambda pair: weighted_tag(pair[1], pair[2])) END;

-- Python writes lists, tuples and dictionaries with other quotes and brackets than JSON.
CREATE MACRO as_map_text(text) AS regexp_replace(text, '([''"]):', '\1=', 'g');
CREATE MACRO as_json(text) AS coalesce(try_cast(text AS JSON), CASE
    WHEN regexp_matches(text, '^\[\s*\[') THEN to_json(try_cast(text AS VARCHAR[][]))
    WHEN regexp_matches(text, '^\[\s*\(')
        THEN to_json(try_cast(text AS STRUCT(tag VARCHAR, weight VARCHAR)[]))
    WHEN text ^@ '[' THEN to_json(try_cast(as_map_text(text) AS MAP(VARCHAR, VARCHAR)[]))
    ELSE to_json(try_cast(as_map_text(text) AS MAP(VARCHAR, VARCHAR)))
    END);

-- Tags with their weights, if any: from JSON or Python, or text split at the first of | ; and ,
-- that it has.
CREATE MACRO read_tags(text) AS list_filter(CASE
    WHEN regexp_matches(text, '^(\{\s*[''"}]|\[\s*[(\[{])') OR text ^@ '[' AND json_valid(text)
        THEN json_tags(as_json(text))
    ELSE list_transform(coalesce(try_cast(text AS VARCHAR[]), string_split(text,
        CASE WHEN contains(text, '|') THEN '|' WHEN contains(text, ';') THEN ';' ELSE ',' END)),
        lambda tag: weighted_tag(tag, NULL))
    END, lambda t: t.tag NOT IN ('(no genres listed)', '\n'));
CREATE MACRO tags_fault(label, text, tags) AS CASE
    WHEN tags IS NULL AND text IS NOT NULL THEN label || ' ' || shown(text) || ' is not a list'
    WHEN len(list_filter(tags, lambda t: t.weight NOT BETWEEN 0 AND 1e9)) > 0
        THEN label || ' ' || shown(text) || ' has a weight that is negative or too large'
    ELSE name_fault(label, text, NULL) END;

-- Services differ in a title's case and punctuation, and in whether they name its edition.
CREATE MACRO read_track(text) AS (md5_number_lower(CASE
    WHEN regexp_full_match(text, '[A-Za-z0-9 ]*') THEN replace(lower(text), ' ', '')
    ELSE regexp_replace(replace(regexp_replace(strip_accents(lower(text)),
        ' (- |[(\[]).*\b(remaster|feat|ft\b|with|version|edit|mono|stereo|live|official|from).*',
        ''), ' ', ''), '[^\pL\pN]+', '', 'g') END) >> 1)::BIGINT;
CREATE MACRO track_fault(label, text, _) AS NULL::VARCHAR;

CREATE MACRO read_duration(text) AS coalesce(
    try_cast(text AS DOUBLE), with_point(text), with_comma(text),
    epoch(try_cast(if(text LIKE '%:%:%', text, '0:' || text) AS INTERVAL)));
-- Milliseconds are whole, so the point in 234.000 separates thousands.
CREATE MACRO read_milliseconds(text) AS coalesce(try_cast(CASE
    WHEN text LIKE '%.___' AND strlen(text) < 8 THEN replace(text, '.', '') ELSE text END AS DOUBLE),
    read_duration(text));
CREATE MACRO read_minutes(text) AS read_duration(text) / if(contains(text, ':'), 60, 1);
CREATE MACRO minutes_fault(label, text, _) AS NULL::VARCHAR;
CREATE MACRO milliseconds_fault(label, text, _) AS NULL::VARCHAR;
CREATE MACRO duration_fault(label, text, _) AS NULL::VARCHAR;

CREATE MACRO number_fault(label, text, number, largest := 1e9) AS CASE
    WHEN abs(number) <= largest THEN NULL
    WHEN text IS NULL THEN label || ' is missing'
    ELSE label || ' ' || shown(text) || CASE
        WHEN number IS NULL AND is_doubtful_number(text)
            THEN ' could have decimals or thousands. Give --decimal point or --decimal comma.'
        WHEN number IS NULL THEN ' is not a number'
        WHEN NOT isfinite(number) THEN ' is not finite'
        ELSE ' is too large' END END;

CREATE MACRO read_count(text) AS read_number(text);
CREATE MACRO count_fault(label, text, number) AS CASE
    WHEN number < 0 THEN label || ' ' || shown(text) || ' is negative'
    WHEN number <> trunc(number) THEN label || ' ' || shown(text) || ' is not a whole number'
    ELSE number_fault(label, text, number, largest := 1e12) END;

CREATE MACRO read_rank(text) AS read_number(text);
CREATE MACRO rank_fault(label, text, number) AS CASE
    WHEN number < 1 THEN label || ' ' || shown(text) || ' is below 1, which is the first place'
    WHEN number <> trunc(number) THEN label || ' ' || shown(text) || ' is not a whole number'
    ELSE number_fault(label, text, number, largest := 1e6) END;
CREATE MACRO read_optional_rank(text) AS read_rank(text);
CREATE MACRO optional_rank_fault(label, text, number) AS
    if(text IS NULL, NULL, rank_fault(label, text, number));

CREATE MACRO read_feedback(text) AS lower(trim(text));
CREATE MACRO feedback_fault(label, _, kind) AS id_fault(label, kind, NULL);

CREATE MACRO read_weight(text) AS read_number(text);
CREATE MACRO weight_fault(label, text, number) AS CASE
    WHEN number < 0 THEN label || ' ' || shown(text) || ' is negative'
    WHEN text IS NOT NULL THEN number_fault(label, text, number) END;

CREATE MACRO read_rating(text) AS read_number(text);
CREATE MACRO rating_fault(label, text, number) AS coalesce(number_fault(label, text, number), CASE
    WHEN number NOT BETWEEN getvariable('scale')[1] AND getvariable('scale')[2] THEN printf(
        '%s %s is off the scale of the others, %g to %g (--rating-scale states another)',
        label, shown(text), getvariable('scale')[1], getvariable('scale')[2]) END);

CREATE MACRO date_doubt(label, text) AS CASE
    WHEN is_doubtful_date(text) AND getvariable('date_order') IS NULL THEN label || ' ' || shown(text)
        || ' could start with the day or the month. Give --date-order dmy or --date-order mdy.' END;

CREATE MACRO read_time(text) AS parse_time(text);
CREATE MACRO time_fault(label, text, instant) AS CASE
    WHEN instant BETWEEN '1900-01-01' AND '2200-01-01' OR means_no_time(text) THEN NULL
    ELSE coalesce(date_doubt(label, text), label || ' ' || shown(text) || ' is not a time' || if(
        getvariable('by_position'),
        '; say what each column holds with --column NAME=POSITION, or NAME= if there is none', ''))
    END;

-- With --timezone.
CREATE MACRO read_local_time(text) AS
    if(lacks_zone(text), from_local(parse_time(text)), parse_time(text));
CREATE MACRO local_time_fault(label, text, instant) AS time_fault(label, text, instant);

-- A debut that cannot be read is ignored, since its artist is still good.
CREATE MACRO read_debut(text) AS CASE
    WHEN regexp_full_match(text, '[12]\d{3}(\.0)?') THEN strptime(text[:4], '%Y')
    WHEN regexp_full_match(text, '\d{4}-\d\d') THEN try_cast(text || '-01' AS TIMESTAMP)
    WHEN NOT regexp_full_match(text, '\d{1,4}') THEN parse_time(text) END;
CREATE MACRO debut_fault(label, text, day) AS if(day IS NULL, date_doubt(label, text), NULL);
