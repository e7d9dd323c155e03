-- What was learned of the artists. A name beside an id fills a gap; only importing artists renames.
UPDATE artists SET name = new.name FROM new_names AS new
WHERE artists.artist_id = new.artist_id AND artists.name IS NULL;
INSERT INTO artists BY NAME FROM new_names ANTI JOIN artists USING (artist_id);
DELETE FROM artists WHERE artist_id IN (SELECT old_id FROM moves);
DELETE FROM artist_keys
WHERE (artist_key, artist_id) IN (SELECT (artist_key, artist_id) FROM old_keys);
INSERT INTO artist_keys BY NAME FROM new_keys;
INSERT INTO artist_aliases BY NAME FROM new_aliases;

CREATE OR REPLACE TEMP VIEW kept_artists AS SELECT found_id AS artist_id FROM found;
CREATE OR REPLACE TEMP VIEW kept AS
SELECT allowed.* REPLACE (found_id AS artist_id),
    coalesce(allowed.artist_id, allowed.artist_mbid) IS NOT NULL AS has_artist_id
FROM allowed JOIN found ON {same};
