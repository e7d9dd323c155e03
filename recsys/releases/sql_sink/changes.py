"""Finds the rows of a release that another database lacks, by comparing checksums.

A table's first column names the owner of each row, such as the user whose list it is in. The
database keeps a checksum of each table and of each owner's rows, and writes them in the same
transaction as the rows. So the difference is found whatever caused it, and however many releases
the database has missed.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa

from recsys.warehouse.database import Connection, literal, run_named, scalar
from recsys.warehouse.table_files import identifier

SQL_TYPES = {
    "BOOLEAN": "boolean",
    "SMALLINT": "smallint",
    "INTEGER": "integer",
    "BIGINT": "bigint",
    "FLOAT": "real",
    "DOUBLE": "double precision",
    "TIMESTAMP": "timestamp",
}
"""DuckDB's types as PostgreSQL and SQLite name them. All others are sent as text."""

_BATCH_ROWS = 16_384


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    """Each column's type in the other database."""

    @property
    def first_column(self) -> str:
        return identifier(next(iter(self.columns)))

    @property
    def has_owners(self) -> bool:
        """A table that does not start with an id, such as a chart, is compared as a whole."""
        return next(iter(self.columns.values())) == "text"

    @property
    def column_list(self) -> str:
        return ", ".join(map(identifier, self.columns))


CHECKSUMS = Table(
    "_recsys_checksums", {"table_name": "text", "owner": "text", "checksum": "bigint"}
)


@dataclass(frozen=True)
class Change:
    table: Table
    owners: str | None
    """Whose rows are replaced, as a JSON array; None for everyone's."""
    rows: int
    """How many rows replace them."""


class ReleaseRows:
    """The tables of an open release file."""

    def __init__(self, db: Connection, names: Collection[str], wanted: Sequence[str] = ()) -> None:
        """`wanted` narrows them down, to those and `release`."""
        self.db = db
        self.tables = [self._describe(n) for n in names if not wanted or n in (*wanted, "release")]
        self.lacking = [name for name in wanted if name not in names]

    def _describe(self, name: str) -> Table:
        described = self.db.execute(f"DESCRIBE {identifier(name)}").fetchall()
        return Table(name, {column: SQL_TYPES.get(kind, "text") for column, kind, *_ in described})

    def measure(self) -> dict[str, int]:
        """Compute each owner's checksum, which the other methods need. Returns each table's."""
        self.db.execute(f"""
            CREATE TEMP TABLE {CHECKSUMS.name}
            (table_name VARCHAR, owner VARCHAR, checksum BIGINT, row_count BIGINT)
        """)
        for table in self.tables:
            run_named(
                self.db,
                "sink/checksums",
                [table.name, table.column_list],
                table=identifier(table.name),
                owner=_as_text(table.first_column) if table.has_owners else "''",
                columns=table.column_list,
            )
        found = self.db.execute(
            f"SELECT table_name, bit_xor(checksum) FROM {CHECKSUMS.name} GROUP BY 1"
        )
        return dict.fromkeys((table.name for table in self.tables), 0) | dict(found.fetchall())

    def count(self, table: Table) -> int:
        return int(scalar(self.db, f"SELECT count(*) FROM {identifier(table.name)}"))

    def compare(self, table: Table, stored: tuple[str | None, str | None]) -> Change:
        """`stored` has the owners that the database holds, and their checksums, as JSON arrays."""
        found = run_named(self.db, "sink/changed_owners", [table.name, *stored])
        owners, rows = found.fetchall()[0]
        return Change(table, owners, rows)

    def rows(self, table: Table, owners: str | None = None) -> pa.RecordBatchReader:
        return self._select(table, self._among(table.first_column, owners))

    def checksums(self, table: Table, owners: str | None = None) -> pa.RecordBatchReader:
        wanted = f"table_name = {literal(table.name)} AND {self._among('owner', owners)}"
        return self._select(CHECKSUMS, wanted)

    @staticmethod
    def _among(column: str, owners: str | None) -> str:
        if owners is None:
            return "true"
        return f"{_as_text(column)} IN (SELECT unnest({literal(owners)}::JSON::VARCHAR[]))"

    def _select(self, table: Table, condition: str) -> pa.RecordBatchReader:
        cells = ", ".join(
            _as_text(identifier(column)) if kind == "text" else identifier(column)
            for column, kind in table.columns.items()
        )
        found = self.db.sql(f"SELECT {cells} FROM {identifier(table.name)} WHERE {condition}")
        return found.to_arrow_reader(_BATCH_ROWS)


def _as_text(column: str) -> str:
    """PostgreSQL's text cannot hold a NUL, which becomes the replacement character."""
    return f"replace({column}::VARCHAR, chr(0), chr(65533))"
