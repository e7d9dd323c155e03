"""What the report reads from the warehouse besides the inputs."""

import pandas as pd

from recsys.warehouse.database import Connection

RECENT_RUNS = 60
_NOT_PREVIEWS = "kind IS DISTINCT FROM 'preview' OR status = 'published'"


def recent_runs(db: Connection) -> pd.DataFrame:
    """The latest runs, oldest first, with their hold-out accuracy where they measured it."""
    return db.sql(f"""
        FROM (
            SELECT run_id, status, started_at, peak_memory_mb,
                epoch(finished_at - started_at) AS seconds,
                accuracy ->> 'model' AS model,
                if(model IS NULL, NULL, coalesce(accuracy ->> 'protocol', 'random')) AS protocol,
                try_cast(accuracy ->> 'ndcg' AS DOUBLE) AS ndcg,
                try_cast(accuracy ->> 'popular_ndcg' AS DOUBLE) AS popular_ndcg,
                try_cast(accuracy ->> 'standard_error' AS DOUBLE) AS standard_error
            FROM runs WHERE {_NOT_PREVIEWS} ORDER BY run_id DESC LIMIT {RECENT_RUNS}
        ) ORDER BY run_id
    """).df()


def recent_stages(db: Connection) -> pd.DataFrame:
    """The seconds that each stage of the latest runs took, in the order they ran."""
    return db.sql(f"""
        SELECT run_id, stage, seconds FROM run_stages
        WHERE seconds IS NOT NULL
            AND run_id IN (
                SELECT run_id FROM runs WHERE {_NOT_PREVIEWS}
                ORDER BY run_id DESC LIMIT {RECENT_RUNS}
            )
        ORDER BY run_id, started_at
    """).df()


def user_names(db: Connection) -> dict[str, str]:
    named = db.sql("SELECT user_id, max(name) FROM users WHERE name <> '' GROUP BY user_id")
    return dict(named.fetchall())
