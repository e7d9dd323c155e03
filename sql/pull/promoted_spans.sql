-- Where and when each artist has been promoted. Times are seconds since 1970.
SELECT position, hash(coalesce(shelf, '')), group_name,
       coalesce(epoch(starts_at), '-infinity'::DOUBLE),
       coalesce(epoch(ends_at), if(ends_at = '-infinity', '-infinity', 'infinity')::DOUBLE)
FROM started_promotions JOIN artist_positions ON id = artist_id
