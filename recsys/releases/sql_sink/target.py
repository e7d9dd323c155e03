"""What publishing asks of a database, and the part that is the same in every database."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from recsys.releases.sql_sink.changes import Change, SinkTable
from recsys.warehouse.table_files import identifier

PREFIX = "_recsys_"
"""Starts the name of every table that is not for the app to read."""


def index_name(table: SinkTable) -> str:
    """Random, since a table that the app has renamed keeps its index."""
    return identifier(f"{PREFIX}{table.name[:40]}_{secrets.token_hex(4)}")


class Target(ABC):
    """A PostgreSQL schema or a SQLite file."""

    owners_sql: str
    """A query for the texts in the JSON array `:owners`."""
    checksums_sql: str
    """A SELECT clause that gathers `owner` and `checksum` into two JSON arrays."""
    unstorable, replacement = r"\x00", "\ufffd"
    """A regular expression for a character that the database cannot store, and its substitute."""
    referenced: Mapping[str, str] = {}
    """The tables that enforced foreign keys refer to, with the names of those keys."""
    has_subscribers = False
    """Whether logical replication copies the tables elsewhere."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    @abstractmethod
    def begin(self) -> None:
        """Start a transaction, once no other publish is in one."""

    @abstractmethod
    def names(self) -> dict[str, bool]:
        """Every name that is taken, and whether by a table that recsys created."""

    @abstractmethod
    def columns(self, name: str) -> dict[str, str]:
        """The type of each of a table's columns."""

    @abstractmethod
    def create(self, table: SinkTable, batches: pa.RecordBatchReader | None = None) -> None:
        """Create a table that is marked as ours. One that comes with rows is indexed too."""

    @abstractmethod
    def insert(self, change: Change, batches: pa.RecordBatchReader) -> None:
        """Add the new rows of a change, after `delete`."""

    def delete(self, change: Change) -> None:
        """Delete the old rows of a change. Readers keep seeing them until the commit."""
        name, rows = identifier(change.table.name), self.among(change.table.first_column, change)
        self.run(f"DELETE FROM {name} WHERE {rows}", owners=change.owners)

    def among(self, column: str, change: Change) -> str:
        """A condition for the rows of a change's owners. It takes the parameter `owners`."""
        return "true" if change.owners is None else f"{column} IN ({self.owners_sql})"

    def alter(self, statement: str) -> bool:
        """Commit a statement that locks readers out. False if a long query was in the way."""
        self.run(statement)
        self.connection.commit()
        return True

    def run(self, sql: str, **parameters: Any) -> sa.CursorResult[*tuple[Any, ...]]:
        if parameters:
            return self.connection.execute(sa.text(sql), parameters)
        return self.connection.exec_driver_sql(sql, None, {"no_parameters": True})
