-- The users who must not be told of the artist $1, by any of its ids: they have heard or rated it,
-- or it is blocked for them, which a dislike is too. It needs the tables of `RuleRows`.
WITH ids AS (SELECT $1::VARCHAR AS id UNION ALL SELECT alias_id FROM rule_aliases WHERE artist_id = $1)
SELECT user_id FROM listens WHERE artist_id IN (FROM ids)
UNION SELECT user_id FROM plays WHERE artist_id IN (FROM ids)
UNION SELECT user_id FROM ratings WHERE artist_id IN (FROM ids)
UNION SELECT user_id FROM rule_artists WHERE artist_id = $1 AND user_id IS NOT NULL
UNION SELECT user_id FROM rule_members JOIN rule_group_blocks ON artist_id = $1
    WHERE get_bit(bits, group_number) = 1
