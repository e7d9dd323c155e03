-- An edge is directed as given, and has nothing that could change.
CREATE OR REPLACE TEMP VIEW incoming AS
SELECT user_id, friend_id FROM singles UNION ALL SELECT DISTINCT user_id, friend_id FROM repeats;

CREATE OR REPLACE TEMP TABLE arrivals AS
FROM incoming ANTI JOIN trust_edges USING (user_id, friend_id);

CREATE OR REPLACE TEMP VIEW outdated AS SELECT *, NULL AS row_id FROM incoming WHERE false;

SELECT count(*), count(*) - (SELECT count(*) FROM arrivals), 0 FROM incoming;
