"""The warehouse's record of what has been fetched, and of which project it is.

The ledgers of delivered rows are made as they are needed: see `warehouse/ledgers.py`.
"""

import sqlalchemy as sa

from recsys.warehouse.schema import metadata


def _required(name: str, kind: type[sa.types.TypeEngine] = sa.String) -> sa.Column:  # type: ignore[type-arg]
    return sa.Column(name, kind, nullable=False)


sa.Table("project_identity", metadata, _required("project_id"))
sa.Table(
    "fetched_sources",
    metadata,
    *map(_required, ("source", "table_name", "since_column", "selection_digest")),
    *(
        sa.Column(name, sa.String)
        for name in ("key_columns", "settings_digest", "types_digest", "duration_column")
    ),
    sa.Column("range_width", sa.BigInteger),
    sa.Column("bad_rows", sa.BigInteger),
)
sa.Table(
    "fetched_ranges",
    metadata,
    _required("source"),
    *(
        _required(name, sa.BigInteger)
        for name in ("range_digest", "row_count", "checksum", "bad_rows")
    ),
)
sa.Table(
    "fetched_files",
    metadata,
    _required("source"),
    _required("path_digest"),
    _required("size", sa.BigInteger),
    _required("changed_ns", sa.BigInteger),
    _required("digest"),
    sa.Column("bad_rows", sa.BigInteger),
)
