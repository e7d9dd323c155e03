-- Leaves out, and counts, the rows that mention an erased user.
CREATE OR REPLACE TEMP VIEW allowed AS
FROM valid
ANTI JOIN erased AS as_user ON as_user.id = user_id
ANTI JOIN erased AS as_friend ON as_friend.id = friend_id;

SELECT (SELECT count(*) FROM valid) - (SELECT count(*) FROM allowed);
