-- Pairs of artists that may be one. Their names are the same but for case, accents, punctuation,
-- "the", "and" and the order of the words; or one name is the other with a band or a guest added,
-- and they share listeners. The alias is the one with the fewer listeners.
WITH plain AS (
    SELECT artist_id, max(name) AS name,
           trim(replace(lower(strip_accents(max(name))), '&', ' and ')) AS plain
    FROM artists
    WHERE artist_id NOT IN (SELECT alias_id FROM artist_aliases)
    GROUP BY artist_id
),
forms AS (
    SELECT artist_id, plain AS form, false AS shortened FROM plain
    UNION ALL
    SELECT artist_id, regexp_replace(
        plain,
        '\s+((and|with|feat|ft|featuring|vs|y|e|et|und)\.?\s.*|[(\[].*'
        || '|(band|trio|quartet|quintet|sextet|group|orchestra|experience|project))$',
        ''
    ) AS form, true FROM plain WHERE form <> plain
),
words AS (
    SELECT artist_id, shortened, list_filter(
        regexp_extract_all(form, '[\pL\pM\pN]+'), lambda word: word NOT IN ('the', 'and')
    ) AS words
    FROM forms
),
keys AS (
    SELECT DISTINCT artist_id, shortened,
           unnest([array_to_string(words, ''), array_to_string(list_sort(words), '')]) AS key
    FROM words WHERE len(words) > 0
),
common_keys AS (FROM keys QUALIFY count(*) OVER (PARTITION BY key) > 1),
heard AS (
    SELECT DISTINCT artist_id, user_id
    FROM (
        SELECT artist_id, user_id FROM with_aliases_resolved('listens')
        UNION ALL SELECT artist_id, user_id FROM with_aliases_resolved('plays')
        UNION ALL SELECT artist_id, user_id FROM with_aliases_resolved('ratings')
    )
    WHERE artist_id IN (SELECT artist_id FROM common_keys)
),
sized AS (
    SELECT artist_id, shortened, key, coalesce(listeners, 0) AS listeners
    FROM common_keys
    LEFT JOIN (SELECT artist_id, count(*) AS listeners FROM heard GROUP BY 1) USING (artist_id)
),
-- Only the best known of a name is compared with the rest, so namesakes cost no square.
best_known AS (
    FROM sized WHERE NOT shortened
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY listeners DESC, artist_id) = 1
),
pairs AS (
    SELECT if(s.listeners > b.listeners, b.artist_id, s.artist_id) AS alias_id,
           if(s.listeners > b.listeners, s.artist_id, b.artist_id) AS main_id,
           least(s.listeners, b.listeners) AS alias_listeners,
           greatest(s.listeners, b.listeners) AS artist_listeners,
           NOT bool_and(s.shortened) AS same_name
    FROM sized s JOIN best_known b ON b.key = s.key AND b.artist_id <> s.artist_id
    GROUP BY ALL
),
overlapping AS (
    SELECT alias_id, main_id, count(*) AS shared
    FROM pairs
    JOIN heard a ON a.artist_id = alias_id
    SEMI JOIN heard b ON b.artist_id = main_id AND b.user_id = a.user_id
    GROUP BY ALL
)
SELECT alias_id, a.name AS alias, main_id AS artist_id, m.name AS artist,
       if(same_name, 'same name', 'longer name') AS reason,
       alias_listeners, artist_listeners, coalesce(shared, 0) AS shared_listeners
FROM pairs
LEFT JOIN overlapping USING (alias_id, main_id)
JOIN plain a ON a.artist_id = alias_id
JOIN plain m ON m.artist_id = main_id
WHERE same_name OR shared >= greatest(2, 0.2 * alias_listeners)
ORDER BY shared_listeners + if(same_name, alias_listeners, 0) DESC, same_name DESC,
         artist_listeners DESC, alias_id, main_id
