-- For each user, a checksum of all the rows that are theirs, whatever their order, and one of the
-- rows that the models learn from. A rule alone does not make someone a user.
WITH entries(user_id, entry, makes_user, is_activity) AS NOT MATERIALIZED ({entries}),
terms AS (SELECT *, if(entry IS NULL, 0, (hash(entry) >> 32)::BIGINT) AS term FROM entries)
SELECT user_id, sum(term)::BIGINT AS checksum, sum(if(is_activity, term, 0))::BIGINT AS activity
FROM terms
WHERE user_id IS NOT NULL
GROUP BY user_id
HAVING bool_or(makes_user)
