"""The warehouse's record of what has been fetched, and of which project it is."""

import sqlalchemy as sa

from recsys.warehouse.schema import metadata


def _required(name: str, kind: type[sa.types.TypeEngine] = sa.String) -> sa.Column:  # type: ignore[type-arg]
    return sa.Column(name, kind, nullable=False)


sa.Table("project_identity", metadata, _required("project_id"))
sa.Table(
    "fetched_sources",
    metadata,
    *map(_required, ("source", "table_name", "since_column", "selection_digest")),
)
sa.Table(
    "fetched_marks",
    metadata,
    _required("source"),
    _required("since"),
    _required("rows_below", sa.BigInteger),
    _required("rows_at", sa.BigInteger),
    sa.Column("user_id", sa.String),
)
sa.Table(
    "fetched_rows",
    metadata,
    _required("source"),
    sa.Column("since", sa.String),
    _required("user_id"),
    _required("artist"),
    sa.Column("play_count", sa.BigInteger),
    sa.Column("played_at", sa.DateTime),
)
sa.Table(
    "fetched_files",
    metadata,
    _required("source"),
    _required("path_digest"),
    _required("size", sa.BigInteger),
    _required("changed_ns", sa.BigInteger),
    _required("digest"),
)
