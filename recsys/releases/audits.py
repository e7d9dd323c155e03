"""Invariants of a release. An audit is a query in `sql/audits/` that returns bad rows."""

from collections.abc import Iterable

import numpy as np

from recsys.bundled_files import named_sql
from recsys.releases.tables import ResultTable
from recsys.warehouse.database import Connection, run_named, scalar


def blocked_audit(table: ResultTable) -> str:
    """Needs `blocked_artists` and `blocked_friends` on the connection."""
    return "no_blocked_friend" if table.member_kind == "user" else "no_blocked_artist"


def offer_audits(table: ResultTable) -> list[str]:
    """The audits of what may be offered. These return the `rowid` of each bad row."""
    return [blocked_audit(table), *(["nothing_known"] if table.owner == "user_id" else [])]


def count_faults(db: Connection, table: ResultTable) -> dict[str, int]:
    """The number of bad rows that each of the table's audits finds."""
    audits = [*offer_audits(table), "no_repeats", "finite_scores"]
    audits += ["no_rank_gaps"] if table.ranked else []
    audits += ["not_itself"] if table.owner and table.owner_kind == table.member_kind else []
    passed = [] if _may_repeat(db, table) else ["no_repeats"]
    return {
        audit: 0
        if audit in passed
        else scalar(db, f"SELECT count(*) FROM ({audit_sql(audit, table)})")
        for audit in audits
    }


def _may_repeat(db: Connection, table: ResultTable) -> bool:
    """Rows with distinct hashes are distinct, and sorting those is much quicker than grouping."""
    hashes = db.sql(
        "SELECT hash({owner}, {member}) FROM {table}".format(**table.names)
    ).to_arrow_table()
    ordered = np.concatenate([np.zeros(0, np.uint64), *hashes.column(0).chunks])
    ordered.sort()
    return bool((ordered[1:] == ordered[:-1]).any())


def audit_sql(audit: str, table: ResultTable) -> str:
    return named_sql(f"audits/{audit}").format(**table.names)


def remove_rows(db: Connection, table: ResultTable, queries: Iterable[str]) -> int:
    """Delete the rows whose `rowid` any of the queries returns, and close the gaps in rank."""
    rows = " UNION ALL ".join(f"({query})" for query in queries)
    run_named(db, "release/remove_rows", rows=rows, **table.names)
    removed: int = scalar(db, "SELECT count(*) FROM removed")
    if removed and table.ranked:
        run_named(db, "release/close_ranks", **table.names)
    return removed


def clear_blocked_reasons(db: Connection) -> None:
    rows = named_sql("audits/no_blocked_reason")
    db.execute(f"UPDATE recommendations SET because_artist_id = NULL WHERE rowid IN ({rows})")
