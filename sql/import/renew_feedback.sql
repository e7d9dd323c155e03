-- A row with no time that was stored before may be given again, as in dislike, clear, dislike. If
-- it is the input's last word on its user and artist, it moves to the end of the table, and holds.
CREATE OR REPLACE TEMP TABLE renewed AS
SELECT user_id, artist_id, kind FROM incoming_feedback WHERE row_order IN (
    SELECT new.inserted FROM ({latest_incoming}) AS new
    JOIN latest_feedback AS old USING (user_id, artist_id)
    WHERE new.given_at IS NULL AND new.kind <> old.kind
) AND given_at IS NULL AND kind <> 'skip';

DELETE FROM feedback AS old USING renewed AS new
WHERE old.user_id = new.user_id AND old.artist_id = new.artist_id AND old.kind = new.kind
    AND old.given_at IS NULL;
INSERT INTO feedback BY NAME FROM renewed;
