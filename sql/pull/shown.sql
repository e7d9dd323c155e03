-- The impressions by the positions of their users and artists, and whether a promotion covers each.
CREATE OR REPLACE TEMP TABLE promoted_spans AS
SELECT position AS artist, list({{
    'shelf': coalesce(shelf, ''), 'group_name': group_name,
    'starts_at': coalesce(starts_at, '-infinity'), 'ends_at': coalesce(ends_at, 'infinity')
}}) AS spans
FROM started_promotions JOIN artist_positions ON id = artist_id
GROUP BY position;

CREATE OR REPLACE TEMP VIEW shown AS
SELECT u.position AS user, a.position AS artist, shown_at, surface, i.position,
       CASE WHEN spans IS NULL THEN false ELSE len(list_filter(spans, lambda span:
           span.shelf = coalesce(surface, '')
           AND shown_at >= span.starts_at AND shown_at < span.ends_at
           AND (span.group_name IS NULL OR list_contains(group_names, span.group_name))
       )) > 0 END AS is_promoted,
       i.user_id
FROM impressions i
JOIN user_positions u ON u.id = i.user_id
JOIN artist_positions a ON a.id = i.artist_id
LEFT JOIN promoted_spans p ON p.artist = a.position
LEFT JOIN (
    SELECT position, list(group_name) AS group_names
    FROM user_groups JOIN user_positions ON id = user_id
    WHERE group_name IN (SELECT group_name FROM started_promotions)
    GROUP BY position
) g ON g.position = u.position;
