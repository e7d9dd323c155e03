-- The artists that no user is shown although no admin blocked them: placeholders, unless they
-- were unblocked, and those whose debut the wall clock has not reached. An artist with no name may
-- have a placeholder for its id.
SELECT artist_id FROM artists
WHERE is_placeholder(coalesce(name, artist_id))
    AND artist_id NOT IN (SELECT alias_id FROM artist_aliases UNION ALL FROM unblocked_placeholders)
UNION
SELECT artist_id FROM with_aliases_resolved('artist_debuts')
WHERE isfinite(debuted_at)
GROUP BY artist_id HAVING epoch(min(debuted_at)) > epoch(now())
