-- Impressions as numbers. Ids and surfaces go as hashes, which are far quicker to look up than text.
SELECT hash(user_id), hash(artist_id), hash(coalesce(surface, '')), epoch_us(shown_at) / 1e6,
       least(coalesce(position, 0), 65535)::USMALLINT
FROM impressions
