"""Publishes to a SQLite file, always in place: write-ahead logging hides it from readers."""

import secrets
from collections.abc import Iterable

import pyarrow as pa
import sqlalchemy as sa

from recsys.releases.sql_sink.changes import Table
from recsys.releases.sql_sink.target import PREFIX, Target, column_definitions
from recsys.warehouse.table_files import identifier

_MARK = "/* published by recsys as {} */"
"""SQLite keeps a table's CREATE statement, comments too. Under another name it is the app's."""


class Sqlite(Target):
    owners_sql = "SELECT value FROM json_each(:owners)"
    checksums_sql = "SELECT json_group_array(owner), json_group_array(checksum)"

    def __init__(self, connection: sa.Connection, wait_seconds: float) -> None:
        super().__init__(connection)
        self.wait_ms = int(min(wait_seconds * 1000, 2**31 - 1))

    def begin(self) -> None:
        self.run(f"PRAGMA busy_timeout = {self.wait_ms}")
        self.run("PRAGMA journal_mode = WAL").close()
        self.run("PRAGMA secure_delete = ON").close()  # zeroes the bytes of deleted rows
        self.run("BEGIN IMMEDIATE")

    def names(self) -> dict[str, bool]:
        found = self.run("SELECT name, sql FROM sqlite_master WHERE type <> 'trigger'")
        return {name.lower(): _MARK.format(name) in (sql or "") for name, sql in found}

    def columns(self, name: str) -> dict[str, str]:
        sql = "SELECT name, lower(type) FROM pragma_table_info(:name)"
        return dict(self.run(sql, name=name).all())

    def create(self, table: Table, indexed: bool = True) -> None:
        name = identifier(table.name)
        self.run(f"CREATE TABLE {name} ({_MARK.format(table.name)} {column_definitions(table)})")
        if indexed:
            index = identifier(f"{PREFIX}{table.name}_{secrets.token_hex(4)}")
            self.run(f"CREATE INDEX {index} ON {name} ({table.first_column})")

    def load(self, table: Table, batches: Iterable[pa.RecordBatch]) -> None:
        slots = ", ".join("?" for _ in table.columns)
        sql = f"INSERT INTO {identifier(table.name)} ({table.column_list}) VALUES ({slots})"
        for batch in batches:
            if rows := list(zip(*map(_values, batch.columns), strict=True)):
                self.connection.exec_driver_sql(sql, rows)

    def commit(self) -> None:
        super().commit()
        # Overwrites the old rows in the main file, unless a reader still needs them.
        self.run("PRAGMA busy_timeout = 1000")
        self.run("PRAGMA wal_checkpoint(TRUNCATE)").close()


def _values(cells: pa.Array) -> list[object]:
    """SQLite has no type for times; its functions read ISO text."""
    return list(
        (cells.cast(pa.string()) if pa.types.is_timestamp(cells.type) else cells).to_pylist()
    )
