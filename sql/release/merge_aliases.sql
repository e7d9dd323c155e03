-- Gives the names and tags of aliases that are newer than the release to their artists. An artist
-- that the release lacks is `renamed`: it takes the place of its first alias.
CREATE OR REPLACE TEMP TABLE renamed AS
SELECT min(alias_id) AS alias_id, r.artist_id, max(name) AS name
FROM artists a JOIN rule_aliases r ON r.alias_id = a.artist_id
WHERE r.artist_id NOT IN (SELECT artist_id FROM artists)
GROUP BY r.artist_id;

INSERT INTO artists SELECT artist_id, name FROM renamed;
DELETE FROM artists WHERE artist_id IN (SELECT alias_id FROM rule_aliases);

CREATE OR REPLACE TABLE artist_tags AS
SELECT coalesce(r.artist_id, t.artist_id) AS artist_id, tag, sum(weight)::FLOAT AS weight
FROM artist_tags t LEFT JOIN rule_aliases r ON r.alias_id = t.artist_id
GROUP BY ALL
ORDER BY ALL;
