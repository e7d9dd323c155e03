INSERT INTO runs BY NAME
SELECT unnest(from_json(?, '{{
    "run_id": "INTEGER", "status": "VARCHAR", "started_at": "TIMESTAMP", "finished_at": "TIMESTAMP",
    "peak_memory_mb": "INTEGER", "error": "VARCHAR",
    "settings": "JSON", "row_counts": "JSON", "accuracy": "JSON", "audits": "JSON",
    "kind": "VARCHAR"
}}'))
