-- An estimate of how many different pairs listens and plays hold between them.
WITH listened AS (FROM samples WHERE run_id = 0 AND kind = 'listens'),
reach AS (SELECT min(share) AS reach FROM listened)
SELECT coalesce(count(DISTINCT (user_id, other_id)) / min(reach), 0)::BIGINT
FROM listened, reach WHERE position < reach
