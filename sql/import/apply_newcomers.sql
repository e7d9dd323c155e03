-- A name that came beside an id fills a gap; only importing artists changes a name.
INSERT INTO users (user_id) FROM new_users ORDER BY user_id;
INSERT INTO artists (artist_id) FROM new_artists ORDER BY artist_id;

UPDATE artists SET name = given.name
FROM (
    SELECT artist_id, arg_min(name, seen) AS name FROM artist_ids
    WHERE name IS NOT NULL GROUP BY artist_id
) AS given
WHERE artists.artist_id = given.artist_id AND artists.name IS NULL;
