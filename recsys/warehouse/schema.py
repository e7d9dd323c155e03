"""The warehouse tables as they are today. A test checks that the migrations arrive at them.

Input tables follow from their declarations. They have no keys: an index makes bulk loads nine
times slower, and a run copes with repeated rows. Times are UTC.
"""

from typing import Any

import sqlalchemy as sa

from recsys.data.inputs import INPUTS, Column

metadata = sa.MetaData()

_TYPES: dict[str, Any] = {
    "VARCHAR": sa.String,
    "BIGINT": sa.BigInteger,
    "DOUBLE": sa.Double,
    "TIMESTAMP": sa.DateTime,
}
_CHECKS = {
    "count": "{} >= 0",
    **dict.fromkeys(("rank", "optional_rank"), "{} BETWEEN 1 AND 1000000"),
    **dict.fromkeys(("rating", "number"), "abs({}) <= 1e9"),
    "weight": "{} BETWEEN 0 AND 1e9",
}
"""By kind of column, what a plain INSERT must keep to."""


def _id(name: str, nullable: bool = False) -> sa.Column[str]:
    return sa.Column(name, sa.String, nullable=nullable)


def _integers(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.Integer, nullable=False) for name in names]


def _checks(test: str) -> list[sa.CheckConstraint]:
    return [sa.CheckConstraint(test)] if test else []


def _input_column(column: Column) -> sa.Column[Any]:
    checks = _checks(_CHECKS.get(column.kind, "").format(column.name))
    return sa.Column(column.name, _TYPES[column.sql_type], *checks, nullable=column.is_nullable)


def _outcome_columns() -> list[sa.Column[Any]]:
    counts = "users", "listed", "played", "chart_played"
    return [
        sa.Column("run_id", sa.Integer, nullable=False),
        _id("source"),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in counts),
    ]


for _table in INPUTS.values():
    sa.Table(_table.name, metadata, *map(_input_column, _table.stored), *_checks(_table.check))

declared_inputs = sa.Table("declared_inputs", metadata, _id("table_name"))
sa.Table(
    "inferred_trust_edges",
    metadata,
    _id("user_id"),
    _id("friend_id"),
    sa.Column("score", sa.Double, nullable=False),
    sa.Column("run_id", sa.Integer, nullable=False),
)
sa.Table("unblocked_placeholders", metadata, _id("artist_id"))
sa.Table("outcomes", metadata, *_outcome_columns())
sa.Table(
    "surface_outcomes",
    metadata,
    *_outcome_columns(),
    _id("shelf", nullable=True),
    *(sa.Column(name, sa.BigInteger) for name in ("shown", "shown_played")),
)
sa.Table(
    "runs",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("started_at", sa.DateTime, nullable=False),
    sa.Column("finished_at", sa.DateTime),
    sa.Column("peak_memory_mb", sa.Integer),
    sa.Column("error", sa.String),
    sa.Column("settings", sa.JSON),
    sa.Column("row_counts", sa.JSON),
    sa.Column("accuracy", sa.JSON),
    sa.Column("audits", sa.JSON),
    sa.Column("kind", sa.String, server_default="run"),
)
sa.Table(
    "run_stages",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    sa.Column("stage", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("started_at", sa.DateTime, nullable=False),
    sa.Column("seconds", sa.Double),
    sa.Column("row_count", sa.BigInteger),
    sa.Column("note", sa.String),
)
sa.Table(
    "imported_files",
    metadata,
    sa.Column("table_name", sa.String, nullable=False),
    sa.Column("digest", sa.String, nullable=False),
    sa.Column("imported_at", sa.DateTime, nullable=False),
)
sa.Table(
    "forgotten_users",
    metadata,
    sa.Column("id_hash", sa.String, nullable=False),
    sa.Column("forgotten_at", sa.DateTime, nullable=False),
)
sa.Table("erasure_salt", metadata, sa.Column("salt", sa.String, nullable=False))
sa.Table(
    "erased_rows",
    metadata,
    _id("table_name"),
    sa.Column("row_count", sa.BigInteger, nullable=False),
)
sa.Table(
    "release_ledger",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    _id("state"),
    _id("manifest"),
)
sa.Table(
    "input_samples",
    metadata,
    sa.Column("run_id", sa.Integer, nullable=False),
    *(_id(name, nullable=True) for name in ("source", "user_id", "artist_id", "friend_id")),
    sa.Column("value", sa.Double),
    sa.Column("copies", sa.BigInteger),
    sa.Column("share", sa.Double),
)
sa.Table(
    "experiment_clock",
    metadata,
    *_integers("tick", "run_id"),
    *(sa.Column(name, sa.DateTime, nullable=False) for name in ("recorded_at", "data_time")),
)
sa.Table(
    "experiment_phases",
    metadata,
    *map(_id, ("experiment", "variant", "design", "settings", "buckets")),
    *_integers("phase"),
    sa.Column("end_tick", sa.Integer),
)
sa.Table(
    "experiment_assignments",
    metadata,
    *map(_id, ("user_id", "experiment", "variant")),
    *_integers("phase", "tick"),
)
sa.Table(
    "experiment_placements",
    metadata,
    *map(_id, ("user_id", "artist_id", "experiment", "variant")),
    *_integers("phase", "tick"),
)
sa.Table(
    "experiment_counts",
    metadata,
    *map(_id, ("user_id", "artist_id")),
    sa.Column("plays", sa.BigInteger, nullable=False),
    sa.Column("played_at", sa.DateTime),
    *_integers("tick"),
)
sa.Table("experiment_checksums", metadata, _id("user_id"), _id("checksum"))
