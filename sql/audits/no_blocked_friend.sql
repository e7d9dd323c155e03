-- Rows with a user who opted out, on either side, or with a pair that either of them dismissed.
WITH opted_out AS (SELECT user_id FROM rule_friends WHERE friend_id IS NULL),
dismissed AS (
    SELECT user_id, friend_id FROM rule_friends
    UNION ALL
    SELECT friend_id, user_id FROM rule_friends
)
SELECT rowid FROM {table} WHERE user_id IN (FROM opted_out) OR friend_id IN (FROM opted_out)
UNION ALL
SELECT t.rowid FROM {table} t SEMI JOIN dismissed USING (user_id, friend_id)
