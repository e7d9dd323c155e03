-- The artists' names that someone who typed $1 may have meant, the likeliest first.
WITH typed AS (SELECT regexp_replace(lower(strip_accents(left($1, 200))), '^the ', '') AS typed),
names AS (
    SELECT name, regexp_replace(lower(strip_accents(name)), '^the ', '') AS plain FROM artists
),
scored AS (
    SELECT name, plain, typed, greatest(
        jaro_winkler_similarity(plain, typed, 0.8),
        if(length(typed) >= 4 AND contains(plain, typed), 0.9, 0)
    ) AS score
    FROM names, typed
    ORDER BY score DESC, length(name), name
    LIMIT 100
)
SELECT name FROM scored
WHERE score >= 0.9 OR damerau_levenshtein(plain, typed) <= length(typed) // 4
GROUP BY name
ORDER BY min(damerau_levenshtein(plain, typed)), max(score) DESC, name
LIMIT 3
