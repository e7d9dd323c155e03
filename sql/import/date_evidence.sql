-- Is any value a date only with the day first? Only with the month first?
SELECT
    count_if(day_first(moment) IS NOT NULL AND month_first(moment) IS NULL) > 0,
    count_if(month_first(moment) IS NOT NULL AND day_first(moment) IS NULL) > 0
FROM (SELECT DISTINCT moment FROM cells WHERE regexp_matches(moment, '^\s*\d\d?[/-]'));
