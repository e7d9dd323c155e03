"""Temporary views of the feedback and promotions that hold now, and sums of the impressions."""

from recsys.bundled_files import named_sql
from recsys.warehouse.aliases import resolve_aliases
from recsys.warehouse.database import Connection, run_named, scalar

BLOCKS = "(FROM with_aliases_resolved('blocked_artists') UNION ALL FROM dislikes)"
"""SQL for `artist_id` and `user_id` of each block. A dislike is a block for its user."""


def define_in_force(db: Connection) -> None:
    """Create the views of `sql/rules/in_force.sql`, and resolve the aliases."""
    resolve_aliases(db)
    if not scalar(db, "SELECT 1 FROM duckdb_views() WHERE temporary AND view_name = 'dislikes'"):
        run_named(db, "rules/in_force", latest_feedback=latest_feedback("feedback", "rowid"))


def latest_feedback(rows: str, order: str) -> str:
    """SQL for the rows of feedback that hold. The column `order` says which came later."""
    return named_sql("rules/latest_feedback").format(rows=rows, order=order)


def stop_clock(db: Connection) -> None:
    """From now on, no promotion starts or ends for this connection."""
    db.execute("SET VARIABLE measured_at = make_timestamp(epoch_us(now()))")


def sum_impressions(db: Connection, anew: bool = False) -> None:
    """Create the temporary table `impression_sums`, unless this connection has it already."""
    if anew:
        db.execute("DROP TABLE IF EXISTS temp.impression_sums")
    run_named(db, "pull/impression_sums")
