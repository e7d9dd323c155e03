"""Compares the inputs with those of earlier releases, by a small sample of their rows.

The samples are rows of the warehouse with a `user_id`, so erasure reaches them like any other.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from recsys.bundled_files import named_sql
from recsys.data.inputs import Table, watched_tables
from recsys.warehouse.database import Connection, run_named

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


class SampleComparison(NamedTuple):
    listened_pairs: int
    lost_pairs: dict[str, tuple[int, int]]
    """Sampled pairs of the live release, and how many of them are gone. Plays count as listens."""
    rows: dict[str, RowChanges]


def take_sample(db: Connection, row_counts: Mapping[str, int]) -> Any:
    """Of each watched table of pairs, as an Arrow table."""
    tables = [table for table in watched_tables() if table.partner]
    rows = " UNION ALL ".join(_sampled_rows(table, row_counts[table.name]) for table in tables)
    return db.sql(f"SELECT *, count(*) AS copies FROM ({rows}) GROUP BY ALL").to_arrow_table()


def _sampled_rows(table: Table, row_count: int) -> str:
    share = SAMPLE_ROWS / max(row_count, SAMPLE_ROWS)
    return named_sql("gate/sample").format(
        table=table.name,
        partner=table.partner,
        artist="artist_id" if table.partner == "artist_id" else "NULL",
        friend="friend_id" if table.partner == "friend_id" else "NULL",
        value=_sampled_value(table),
        share=share,
        highest_hash=int(share * 2**64) - 1,
    )


def _sampled_value(table: Table) -> str:
    """SQL for a number that tells a pair's rows apart: the rest of the key, or the first value."""
    others = [column for column in table.stored if column.name not in ("user_id", table.partner)]
    columns = [column for column in others if column.name in table.keys] or others[:1]
    if not columns:
        return "NULL"
    if len(columns) > 1 or columns[0].sql_type == "VARCHAR":
        return f"hash({', '.join(f't.{column.name}' for column in columns)})"
    cell = f"t.{columns[0].name}"
    return f"epoch({cell})" if columns[0].sql_type == "TIMESTAMP" else cell


def store_sample(db: Connection, run_id: int, sample: Any) -> None:
    db.register("new_sample", sample)
    db.execute("INSERT INTO input_samples BY NAME SELECT ? AS run_id, * FROM new_sample", [run_id])
    db.unregister("new_sample")


def compare_sample(
    db: Connection, sample: Any, live: int | None, other: int | None
) -> SampleComparison:
    """`live` and `other` are the run ids of releases."""
    db.register("new_sample", sample)
    run_named(db, "gate/views")
    [(pairs,)] = run_named(db, "gate/listened_pairs").fetchall()
    lost = run_named(db, "gate/lost_pairs", {"live": live or -1}).fetchall()
    rows = run_named(db, "gate/changes", {"live": live or -1, "other": other or -1}).fetchall()
    db.execute("DROP VIEW samples")
    db.unregister("new_sample")
    return SampleComparison(
        pairs,
        {kind: (sampled, gone) for kind, sampled, gone in lost},
        {source: RowChanges(*counts) for source, *counts in rows},
    )
