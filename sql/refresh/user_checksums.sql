-- For each user, a checksum of all the rows that are theirs, whatever their order, and one of the
-- rows that the models learn from. A rule alone does not make someone a user. The first checksum
-- also covers which feedback holds, and the promotions in force for the user.
WITH promoted AS (
    SELECT group_name, sum(hash(hash(artist_id, shelf, pin_rank, boost, starts_at)) >> 32) AS term
    FROM promotions_in_force GROUP BY group_name
),
entries(user_id, entry, makes_user, is_activity) AS NOT MATERIALIZED (
    {entries}
    UNION ALL SELECT user_id, hash(checksum), true, false FROM impression_sums
    UNION ALL SELECT user_id, hash(artist_id, kind), false, false FROM latest_feedback
    UNION ALL SELECT user_id, hash(term), false, false FROM user_groups JOIN promoted USING (group_name)
),
terms AS (SELECT *, if(entry IS NULL, 0, (hash(entry) >> 32)::BIGINT) AS term FROM entries)
SELECT user_id,
       (sum(term) + (SELECT coalesce(sum(term), 0) FROM promoted WHERE group_name IS NULL))::BIGINT
           AS checksum,
       sum(if(is_activity, term, 0))::BIGINT AS activity
FROM terms
WHERE user_id IS NOT NULL
GROUP BY user_id
HAVING bool_or(makes_user)
