-- For each user and artist: the number of unpromoted impressions, their geometric mean position,
-- the day of the last, and then the last day on each surface. A missing position counts as 5.
SELECT user, artist,
       nullif(count(*) FILTER (NOT is_promoted), 0),
       exp(avg(ln(coalesce(position, 5))) FILTER (NOT is_promoted)),
       epoch(max(shown_at) FILTER (NOT is_promoted)) / 86400
       {surfaces}
FROM shown
GROUP BY user, artist
