"""Finds the rows of a release that another database lacks, by comparing checksums.

A table's first column names the owner of each row, such as the user whose list it is in. The
database keeps a checksum of each table and of each owner's rows, and writes them in the same
transaction as the rows. So the difference is found however many releases the database has missed.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from recsys.warehouse.database import Connection, literal, run_named, scalar
from recsys.warehouse.table_files import identifier

log = logging.getLogger(__name__)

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
_UNSTORABLE = (
    "%s has characters that the database cannot store. Rows with a replacement character: %d. "
    "Rows left out for their ids: %d."
)


def column_list(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


@dataclass(frozen=True)
class SinkTable:
    name: str
    columns: dict[str, str]
    """Each column's type in the other database."""
    key: Sequence[str] = ()
    """The columns that identify a row, where the release declares them."""

    @property
    def first_column(self) -> str:
        return identifier(next(iter(self.columns)))

    @property
    def has_owners(self) -> bool:
        """A table that does not start with an id, such as a chart, is compared as a whole."""
        return next(iter(self.columns.values())) == "text"

    @property
    def definition(self) -> str:
        return ", ".join(f"{identifier(column)} {kind}" for column, kind in self.columns.items())


CHECKSUMS = SinkTable(
    "_recsys_checksums",
    {"table_name": "text", "owner": "text", "checksum": "bigint"},
    key=("table_name", "owner"),
)


@dataclass(frozen=True)
class Change:
    table: SinkTable
    owners: str | None = None
    """Whose rows are replaced, as a JSON array; None for everyone's."""
    rows: int = 0
    """How many rows replace them."""


def describe(db: Connection, name: str, key: Sequence[str] = ()) -> SinkTable:
    described = db.execute(f"DESCRIBE {identifier(name)}").fetchall()
    return SinkTable(
        name, {column: SQL_TYPES.get(kind, "text") for column, kind, *_ in described}, key
    )


class ReleaseRows:
    """The rows of an open release file, as the other database can store them."""

    def __init__(self, db: Connection, unstorable: str, replacement: str) -> None:
        self.db = db
        self.queries: dict[str, str] = {}
        run_named(db, "sink/prepare", pattern=literal(unstorable), replacement=literal(replacement))

    def measure(self, table: SinkTable) -> int:
        """Compute each owner's checksum, which the other methods need. Returns the table's."""
        owner = table.first_column if table.has_owners else "''"
        rows = self.queries[table.name] = self._storable_rows(table)
        columns = column_list(table.columns)
        parts = {"rows": rows, "owner": owner, "columns": columns}
        run_named(self.db, "sink/checksums", [table.name, columns], **parts)
        total = f"SELECT bit_xor(checksum) FROM {CHECKSUMS.name} WHERE table_name = ?"
        return int(scalar(self.db, total, [table.name]) or 0)

    def compare(self, table: SinkTable, stored: Sequence[str | None] = (None, None)) -> Change:
        """`stored` has the owners that the database holds, and their checksums, as JSON arrays."""
        found = run_named(self.db, "sink/changed_owners", [table.name, *stored])
        return Change(table, *found.fetchall()[0])

    def rows(self, change: Change) -> pa.RecordBatchReader:
        return self._read(self.queries[change.table.name], change.table.first_column, change.owners)

    def checksums(self, change: Change) -> pa.RecordBatchReader:
        wanted = f"table_name = {literal(change.table.name)}"
        query = f"SELECT {column_list(CHECKSUMS.columns)} FROM {CHECKSUMS.name} WHERE {wanted}"
        return self._read(query, "owner", change.owners)

    def _read(self, query: str, column: str, owners: str | None) -> pa.RecordBatchReader:
        if owners is not None:
            wanted = f"SELECT unnest({literal(owners)}::JSON::VARCHAR[])"
            query = f"FROM ({query}) WHERE {column} IN ({wanted})"
        return self.db.sql(query).to_arrow_reader(_BATCH_ROWS)

    def _storable_rows(self, table: SinkTable) -> str:
        """An altered id could be someone else's, so its row is left out. Other text is altered."""
        name = identifier(table.name)
        texts = [column for column, kind in table.columns.items() if kind == "text"]
        bad_id = _any_unstorable(c for c in texts if c in table.key or c.endswith("_id"))
        conditions = {"bad_id": bad_id, "bad_text": _any_unstorable(texts)}
        counts = run_named(self.db, "sink/count_unstorable", table=name, **conditions).fetchall()[0]
        as_text, rows = "{0}::VARCHAR AS {0}", name
        if any(counts):
            log.warning(_UNSTORABLE, table.name, *counts)
            as_text, rows = "storable({0}) AS {0}", f"{name} WHERE NOT ({bad_id})"
        cells = [(as_text if c in texts else "{0}").format(identifier(c)) for c in table.columns]
        return f"SELECT {', '.join(cells)} FROM {rows}"


def _any_unstorable(columns: Iterable[str]) -> str:
    return " OR ".join(f"is_unstorable({identifier(column)})" for column in columns) or "false"
