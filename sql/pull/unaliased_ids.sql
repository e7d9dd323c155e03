SELECT coalesce(r.artist_id, id) FROM ({ids}) AS given(id) LEFT JOIN resolved_aliases r ON alias_id = id
