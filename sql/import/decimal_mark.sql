-- The mark that some of these numbers can only be read with. Without such evidence, the point, if
-- every doubtful number has the mark that is usual in its column: 1,234 plays, or 1.234 stars.
SELECT CASE
    WHEN needs_comma THEN if(needs_point, NULL, 'comma')
    WHEN is_usual OR needs_point AND '{usual}' = ',' THEN 'point' END
FROM (
    SELECT
        bool_or(with_point(text) IS NOT NULL AND with_comma(text) IS NULL) AS needs_point,
        bool_or(with_comma(text) IS NOT NULL AND with_point(text) IS NULL) AS needs_comma,
        bool_and(NOT is_doubtful_number(text) OR contains(text, '{usual}')) AS is_usual
    FROM ({cells}) WHERE regexp_matches(text, '[.,]')
);
