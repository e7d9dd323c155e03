-- Each name with the artist that it stands for, the names of aliases too.
SELECT artist_id, name FROM artists
UNION ALL SELECT artist_id, name FROM alias_names JOIN artist_aliases USING (alias_id)
