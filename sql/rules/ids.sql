-- The other ids of the artist that $1 is, or is an alias of.
SELECT DISTINCT unnest([alias_id, artist_id]) FROM resolved_aliases
WHERE artist_id = coalesce((SELECT artist_id FROM resolved_aliases WHERE alias_id = $1), $1)
