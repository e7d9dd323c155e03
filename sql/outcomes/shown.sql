-- Those of `offered_keys` that have an impression. A key is a hash of a user, an artist and a shelf.
SELECT key FROM offered_keys
SEMI JOIN (
    SELECT hash(user_id, artist_id, coalesce(surface, '')) AS key
    FROM with_aliases_resolved('impressions')
) USING (key)
