"""Compares the inputs with those of earlier releases, by a small sample of their rows.

The samples are rows of the warehouse with a `user_id`, so erasure reaches them like any other.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from recsys.bundled_files import named_sql
from recsys.warehouse.database import Connection, run_named

SAMPLED = ("listens", "plays", "ratings", "trust_edges")
SAMPLE_ROWS = 10_000


class RowChanges(NamedTuple):
    """Counts of one table's sampled rows."""

    live: int
    doubled: int
    """Those of the live release that are now there twice as often."""
    brought: int
    """Those that the other release added or lost, against the live one."""
    remaining: int
    """Those of `brought` that are still added or lost."""
    since: int
    """Those that differ between the other release and now."""


class Comparison(NamedTuple):
    listened_pairs: int
    lost_pairs: dict[str, tuple[int, int]]
    """Sampled pairs of the live release, and how many of them are gone. Plays count as listens."""
    rows: dict[str, RowChanges]


def take_sample(db: Connection, row_counts: Mapping[str, int]) -> Any:
    """As an Arrow table."""
    limits: dict[str, float] = {}
    for name in SAMPLED:
        share = limits[name] = SAMPLE_ROWS / max(row_counts[name], SAMPLE_ROWS)
        limits[f"{name}_hash"] = int(share * 2**64) - 1
    return db.sql(named_sql("gate/sample").format(**limits)).to_arrow_table()


def store_sample(db: Connection, run_id: int, sample: Any) -> None:
    db.register("new_sample", sample)
    db.execute("INSERT INTO input_samples BY NAME SELECT ? AS run_id, * FROM new_sample", [run_id])
    db.unregister("new_sample")


def compare_sample(db: Connection, sample: Any, live: int | None, other: int | None) -> Comparison:
    """`live` and `other` are the run ids of releases."""
    db.register("new_sample", sample)
    run_named(db, "gate/views")
    [(pairs,)] = run_named(db, "gate/listened_pairs").fetchall()
    lost = run_named(db, "gate/lost_pairs", {"live": live or -1}).fetchall()
    rows = run_named(db, "gate/changes", {"live": live or -1, "other": other or -1}).fetchall()
    db.execute("DROP VIEW samples")
    db.unregister("new_sample")
    return Comparison(
        pairs,
        {kind: (sampled, gone) for kind, sampled, gone in lost},
        {source: RowChanges(*counts) for source, *counts in rows},
    )
