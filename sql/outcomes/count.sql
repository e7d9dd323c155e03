-- The rows of `outcomes` for the published lists. active_users are those who played something new,
-- and chart_hits are the ranks at which a user's own copy of the chart holds one of their new plays.
-- Each listed row is compared with the chart's row of the same rank.
SELECT (SELECT run_id FROM release), source, count(DISTINCT u.n), count(*), count(p.n), count(c.n)
FROM recommendations r
JOIN active_users u USING (user_id)
LEFT JOIN new_plays p ON p.n = u.n AND p.artist_id = r.artist_id
LEFT JOIN chart_hits c ON c.n = u.n AND c.rank = r.rank
GROUP BY source
