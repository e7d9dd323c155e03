-- Users or artists. The later name wins, and a row without one erases none.
CREATE OR REPLACE TEMP VIEW incoming AS
SELECT {key}, name FROM singles
UNION ALL
SELECT {key}, arg_max(name, position) FROM repeats GROUP BY {key};

CREATE OR REPLACE TEMP TABLE matched AS
SELECT {key}, new.name, bool_or(
    new.name IS DISTINCT FROM stored.name
    AND (new.name IS NOT NULL OR getvariable('mode') = 'replace')
) AS differs
FROM {table} AS stored JOIN incoming AS new USING ({key})
GROUP BY {key}, new.name;

CREATE OR REPLACE TEMP VIEW outdated AS SELECT *, NULL AS row_id FROM matched WHERE differs;

CREATE OR REPLACE TEMP VIEW arrivals AS
FROM incoming ANTI JOIN matched USING ({key}) UNION ALL SELECT {key}, name FROM outdated;

SELECT (SELECT count(*) FROM incoming), count(*), count(*) FILTER (differs) FROM matched;
