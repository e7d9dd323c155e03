-- The order in which some of these dates can only be read, unless others need the opposite.
SELECT if(count(DISTINCT day_first(text) IS NULL) = 1, min(if(day_first(text) IS NULL, 'mdy', 'dmy')), NULL)
FROM ({cells})
WHERE regexp_matches(text, '^\s*\d\d?[/-]') AND (day_first(text) IS NULL) <> (month_first(text) IS NULL);
