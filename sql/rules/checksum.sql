-- A sum over each kind of row that decides what may be shown; null where there is none.
SELECT
    {rule_tables},
    (SELECT sum(hash(hash(user_id, group_name))) FROM user_groups
     WHERE group_name IN (SELECT DISTINCT group_name FROM group_blocks)),
    (SELECT sum(hash(hash(artist_id, tag, weight))) FROM artist_tags
     WHERE lower(trim(tag)) IN (SELECT lower(trim(tag)) FROM group_blocks WHERE tag IS NOT NULL)),
    (SELECT sum(hash(artist_id)) FROM ({withheld})),
    (SELECT sum(hash(hash(artist_id, user_id))) FROM dislikes)
