-- An alias has its artist's position, so whatever is joined to the positions is merged.
INSERT INTO artist_positions
SELECT alias_id, position FROM resolved_aliases JOIN artist_positions ON id = artist_id
