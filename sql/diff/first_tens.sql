-- The first ten of each list in the attached releases `before` and `after`, and for each user how
-- many artists they have in either and in both, and the first rank at which the two differ.
CREATE TEMP VIEW first_tens AS
    SELECT 'before' AS side, user_id, rank, artist_id FROM before.recommendations WHERE rank <= 10
    UNION ALL
    SELECT 'after', user_id, rank, artist_id FROM after.recommendations WHERE rank <= 10;

CREATE TEMP TABLE overlaps_by_user AS
    SELECT user_id, count(b.rank) AS had, count(a.rank) AS has, count(a.rank + b.rank) AS shared,
           min(least(a.rank, b.rank)) FILTER (a.rank IS DISTINCT FROM b.rank) AS differs_from
    FROM (FROM first_tens WHERE side = 'before') b
    FULL JOIN (FROM first_tens WHERE side = 'after') a USING (user_id, artist_id)
    GROUP BY user_id;

CREATE TEMP TABLE exposure AS
    SELECT artist_id, count_if(side = 'before')::BIGINT AS was, count_if(side = 'after')::BIGINT AS now
    FROM first_tens
    GROUP BY artist_id;

CREATE TEMP VIEW artist_names AS
    SELECT artist_id, coalesce(a.name, b.name) AS name
    FROM after.artists a FULL JOIN before.artists b USING (artist_id);
