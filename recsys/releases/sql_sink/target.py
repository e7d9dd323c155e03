"""What publishing asks of a database, and the part that is the same in every database."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from recsys.releases.sql_sink.changes import CHECKSUMS, Change, ReleaseRows, Table
from recsys.warehouse.table_files import identifier

PREFIX = "_recsys_"
"""Starts the name of every table that is not for the app to read."""


class Target(ABC):
    """A PostgreSQL schema or a SQLite file."""

    owners_sql: str
    """A query for the texts in the JSON array `:owners`."""
    checksums_sql: str
    """A SELECT clause that gathers `owner` and `checksum` into two JSON arrays."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    @abstractmethod
    def begin(self) -> None:
        """Start a transaction, once no other publisher is in one."""

    @abstractmethod
    def names(self) -> dict[str, bool]:
        """Every name that is taken, and whether by a table that `create` made."""

    @abstractmethod
    def columns(self, name: str) -> dict[str, str]:
        """The type of each of a table's columns."""

    @abstractmethod
    def create(self, table: Table, indexed: bool = True) -> None:
        """Create an empty table, marked as ours, with an index on its first column."""

    @abstractmethod
    def load(self, table: Table, batches: Iterable[pa.RecordBatch]) -> None:
        """Add rows to a table."""

    def add_columns(self, name: str, columns: Mapping[str, str]) -> None:
        for column, kind in columns.items():
            self.run(f"ALTER TABLE {identifier(name)} ADD COLUMN {identifier(column)} {kind}")

    def reload(self, release: ReleaseRows, emptied: list[str]) -> bool:
        """Replace every table at once, if there is a quicker way than `patch`. Says if it did."""
        return False

    def commit(self) -> None:
        self.connection.commit()

    def run(self, sql: str, **parameters: Any) -> sa.CursorResult[*tuple[Any, ...]]:
        if parameters:
            return self.connection.execute(sa.text(sql), parameters)
        return self.connection.exec_driver_sql(sql, None, {"no_parameters": True})

    def checksums(self, table: Table) -> tuple[str | None, str | None]:
        """The table's owners and their checksums, as JSON arrays: many rows are slow to fetch."""
        sql = f"{self.checksums_sql} FROM {CHECKSUMS.name} WHERE table_name = :name"
        owners, checksums = self.run(sql, name=table.name).one()
        return owners, checksums

    def patch(self, release: ReleaseRows, change: Change) -> None:
        """Replace rows in place. Readers keep seeing the old ones until the commit."""
        table, owners = change.table, change.owners
        if owners is None:
            self.empty(table.name)
        else:
            self.run(
                f"DELETE FROM {identifier(table.name)} "
                f"WHERE {table.first_column} IN ({self.owners_sql})",
                owners=owners,
            )
            self.run(
                f"DELETE FROM {CHECKSUMS.name} "
                f"WHERE table_name = :name AND owner IN ({self.owners_sql})",
                name=table.name,
                owners=owners,
            )
        self.load(table, release.rows(table, owners))
        self.load(CHECKSUMS, release.checksums(table, owners))

    def empty(self, name: str, exists: bool = True) -> None:
        """Delete a table's rows, and their checksums, which outlive a table that was dropped."""
        if exists:
            self.run(f"DELETE FROM {identifier(name)}")
        self.run(f"DELETE FROM {CHECKSUMS.name} WHERE table_name = :name", name=name)


def column_definitions(table: Table) -> str:
    return ", ".join(f"{identifier(column)} {kind}" for column, kind in table.columns.items())
