-- What the demo's listeners and editors have said, and an older system's lists. It follows from the
-- generated rows, by hashes in place of chance. Times end with the listens.
SET VARIABLE today = (SELECT date_trunc('day', max(last_played_at)) FROM listens);

-- The old system showed everyone the chart, less what they had heard.
CREATE TEMP TABLE chart AS
SELECT row_number() OVER (ORDER BY count(*) DESC, artist_id) AS place, artist_id
FROM listens GROUP BY artist_id QUALIFY place <= 100;

INSERT INTO outside_lists SELECT 'old_system', NULL, place, artist_id FROM chart WHERE place <= 20;
INSERT INTO outside_lists
SELECT 'old_system', user_id, row_number() OVER (PARTITION BY user_id ORDER BY place) AS rank, artist_id
FROM (FROM users, chart) ANTI JOIN listens USING (user_id, artist_id)
QUALIFY rank <= 20;

-- One user in ten saw its first five on each of the last three days, and the next five in an email.
CREATE TEMP VIEW seen AS
FROM outside_lists WHERE user_id IS NOT NULL AND hash(user_id) % 10 = 0;

INSERT INTO impressions
SELECT user_id, artist_id, getvariable('today') - to_days(days_ago::INTEGER), NULL, rank
FROM seen, range(3) AS visits(days_ago) WHERE rank <= 5
UNION ALL
SELECT user_id, artist_id, getvariable('today') - INTERVAL 6 DAY, 'email', rank - 5
FROM seen WHERE rank BETWEEN 6 AND 10;

-- They disliked one of those and skipped another, and a few took the dislike back.
INSERT INTO feedback
SELECT user_id, artist_id, if(rank = 2, 'dislike', 'skip'), getvariable('today') - INTERVAL 1 DAY
FROM seen WHERE rank IN (2, 4)
UNION ALL
SELECT user_id, artist_id, 'clear', getvariable('today')
FROM seen WHERE rank = 2 AND hash(user_id) % 50 = 0;

-- They also follow their favourite artist, and like the next.
INSERT INTO feedback
SELECT user_id, artist_id, if(place = 1, 'follow', 'like'), last_played_at
FROM (
    SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY play_count DESC, artist_id) AS place
    FROM listens SEMI JOIN seen USING (user_id)
)
WHERE place <= 2;

-- An editor features the newest artist that anyone has heard, third in the children's lists.
INSERT INTO promotions
SELECT artist_id, NULL, 'children', 3, NULL, getvariable('today'), NULL
FROM (
    SELECT artist_id FROM artist_debuts SEMI JOIN listens USING (artist_id)
    WHERE artist_id NOT IN (SELECT artist_id FROM artist_tags WHERE tag = 'explicit')
    ORDER BY debuted_at DESC, artist_id LIMIT 1
);
