INSERT INTO run_stages BY NAME
SELECT run.run_id, unnest(run.stages, recursive := true)
FROM (
    SELECT from_json(?, '{{
        "run_id": "INTEGER",
        "stages": [{{
            "stage": "VARCHAR", "status": "VARCHAR", "started_at": "TIMESTAMP",
            "seconds": "DOUBLE", "row_count": "BIGINT", "note": "VARCHAR"
        }}]
    }}') AS run
)
