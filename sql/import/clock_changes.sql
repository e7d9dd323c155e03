-- How many local times fall where a change of the clocks skipped or repeated an hour, and the first.
SELECT count(*), min(wall_time)
FROM (SELECT parse_time(text) AS wall_time FROM ({cells}) WHERE lacks_zone(text)),
LATERAL (SELECT from_local(wall_time) AS instant)
WHERE to_local(instant) <> wall_time OR to_local(instant - INTERVAL 1 HOUR) = wall_time
HAVING count(*) > 0;
