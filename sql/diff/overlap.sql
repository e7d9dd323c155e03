-- Users with a list before and after; the share of users whose first ten differs at all; and the
-- share of the places in the first tens that hold other artists.
SELECT count(*) FILTER (had > 0), count(*) FILTER (has > 0),
       coalesce(avg((differs_from IS NOT NULL)::INTEGER), 0),
       coalesce(1 - sum(shared) / sum(greatest(had, has)), 0)
FROM overlaps_by_user
