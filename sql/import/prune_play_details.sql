-- Another program may have deleted plays, which an import can then bring back.
DELETE FROM play_details WHERE rowid IN (
    SELECT play_details.rowid FROM play_details
    SEMI JOIN changed_users USING (user_id) ANTI JOIN plays USING (user_id, artist_id, played_at));
