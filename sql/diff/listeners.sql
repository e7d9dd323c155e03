-- How many users have played or rated each artist. It needs the aliases resolved.
SELECT artist_id, count(DISTINCT user_id) AS listeners
FROM (
    SELECT user_id, artist_id FROM with_aliases_resolved('listens')
    UNION ALL SELECT user_id, artist_id FROM with_aliases_resolved('plays')
    UNION ALL SELECT user_id, artist_id FROM with_aliases_resolved('ratings')
)
GROUP BY artist_id
