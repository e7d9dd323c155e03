-- Is any value a number only with a decimal point? Only with a comma? Which marks are in doubt?
SELECT
    count_if(with_point(value) IS NOT NULL AND with_comma(value) IS NULL) > 0,
    count_if(with_comma(value) IS NOT NULL AND with_point(value) IS NULL) > 0,
    count_if(is_doubtful_number(value) AND contains(value, ',')) > 0,
    count_if(is_doubtful_number(value) AND contains(value, '.')) > 0
FROM (SELECT DISTINCT value FROM cells WHERE regexp_matches(value, '[.,]'));
