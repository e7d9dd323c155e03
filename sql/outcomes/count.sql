-- The rows of `surface_outcomes` for the published lists and shelves, which are in `offered`.
-- active_users are those who played something new, and chart_hits are the ranks at which a user's
-- own copy of the chart holds one of their new plays. Each listed row is compared with the chart's
-- row of the same rank. `is_shown` is null if the warehouse has no impressions.
SELECT (SELECT run_id FROM release) AS run_id, source, count(DISTINCT r.n) AS users,
       count(*) AS listed, count(p.n) AS played, count(c.n) AS chart_played, shelf,
       sum(is_shown::INTEGER)::BIGINT AS shown,
       sum(is_shown::INTEGER * (p.n IS NOT NULL)::INTEGER)::BIGINT AS shown_played
FROM (SELECT *, ({is_shown})::BOOLEAN AS is_shown FROM offered) r
LEFT JOIN new_plays p ON p.n = r.n AND p.artist_id = r.artist_id
LEFT JOIN chart_hits c ON c.n = r.n AND c.rank = r.rank
GROUP BY shelf, source
