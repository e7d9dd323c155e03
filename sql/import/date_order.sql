-- The order in which some of these dates can only be read, unless others need the opposite.
SELECT if(count(DISTINCT needed) = 1, min(needed), NULL) FROM (
    SELECT if(day_first(text) IS NULL, 'mdy', 'dmy') AS needed FROM ({cells})
    WHERE regexp_matches(text, '^\s*\d\d?[/-]')
        AND (day_first(text) IS NULL) <> (month_first(text) IS NULL)
);
