"""Publishes to a SQLite file. Write-ahead logging hides a publish from readers until it commits."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sa

from recsys.errors import RecsysError
from recsys.releases.sql_sink.changes import Change, SinkTable, column_list
from recsys.releases.sql_sink.target import PREFIX, Target, index_name
from recsys.warehouse.remote import connect_to
from recsys.warehouse.table_files import identifier

log = logging.getLogger(__name__)

ERASURES = SinkTable(f"{PREFIX}erasures", {"erasures": "bigint"})
"""How many erasures there had been when the file was last rebuilt."""
_MARK = "/* published by recsys as {} */"
"""SQLite keeps a table's CREATE statement, comments too. Under another name it is the app's."""


@contextmanager
def open_sqlite(url: sa.URL, wait_ms: int, erasures: int) -> Iterator["Sqlite"]:
    """A reader that finds no -wal and -shm files creates them as its own, and if it is another
    account, nobody else can write. So we create them, and leave them there."""
    path = Path(url.database or "").resolve()
    log_files = [Path(f"{path}-wal"), Path(f"{path}-shm")]
    if any(file.exists() and not os.access(file, os.W_OK) for file in log_files):
        _remove_readers_files(path, *log_files)
    with ExitStack() as closed_last, connect_to(url) as connection:
        target = Sqlite(connection, wait_ms)
        if path.stat().st_mode & 0o044:
            # The last connection to close removes the two files, unless it is a read-only one.
            keeper = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
            closed_last.enter_context(closing(keeper)).execute("PRAGMA schema_version").close()
            for file in log_files if os.name == "posix" else ():
                with suppress(PermissionError):
                    os.chown(file, -1, path.stat().st_gid)
                    file.chmod(path.stat().st_mode)
        yield target
        target.overwrite_deleted_rows(erasures)


def _remove_readers_files(path: Path, wal: Path, shm: Path) -> None:
    """That is safe only while the log is empty and nobody is connected."""
    import fcntl

    with path.open("r+b") as database, suppress(BlockingIOError, PermissionError):
        fcntl.lockf(database, fcntl.LOCK_EX | fcntl.LOCK_NB)  # each connection holds a shared lock
        if not wal.exists() or wal.stat().st_size == 0:
            wal.unlink(missing_ok=True)
            shm.unlink(missing_ok=True)
            return
    raise RecsysError(
        f"another account created {wal.name} and {shm.name}, and this one may not write to them. "
        "Make them writable, or disconnect that account's program, and run `recsys publish`."
    )


class Sqlite(Target):
    owners_sql = "SELECT value FROM json_each(:owners)"
    checksums_sql = "SELECT json_group_array(owner), json_group_array(checksum)"

    def __init__(self, connection: sa.Connection, wait_ms: int) -> None:
        super().__init__(connection)
        for pragma in f"busy_timeout = {wait_ms}", "journal_mode = WAL", "secure_delete = ON":
            self.run(f"PRAGMA {pragma}").close()
        self.names()  # the first read creates the -wal and -shm files

    def begin(self) -> None:
        self.run("BEGIN IMMEDIATE")

    def names(self) -> dict[str, bool]:
        found = self.run("SELECT name, sql FROM sqlite_master WHERE type <> 'trigger'")
        return {name.lower(): _MARK.format(name) in (sql or "") for name, sql in found}

    def columns(self, name: str) -> dict[str, str]:
        sql = "SELECT name, lower(type) FROM pragma_table_info(:name)"
        return dict(self.run(sql, name=name).all())

    def create(self, table: SinkTable, batches: pa.RecordBatchReader | None = None) -> None:
        name = identifier(table.name)
        self.run(f"CREATE TABLE {name} ({_MARK.format(table.name)} {table.definition})")
        if batches:
            self.insert(Change(table), batches)
            self.run(f"CREATE INDEX {index_name(table)} ON {name} ({table.first_column})")

    def insert(self, change: Change, batches: pa.RecordBatchReader) -> None:
        name, columns = identifier(change.table.name), change.table.columns
        sql = f"INSERT INTO {name} ({column_list(columns)}) VALUES ({','.join('?' * len(columns))})"
        for batch in batches:
            if rows := list(zip(*map(_values, batch.columns), strict=True)):
                self.connection.exec_driver_sql(sql, rows)

    def overwrite_deleted_rows(self, erasures: int) -> None:
        """`secure_delete` misses the copies that SQLite leaves when it moves rows between pages,
        so the file is rebuilt after each erasure."""
        self.run(f"CREATE TABLE IF NOT EXISTS {ERASURES.name} ({ERASURES.definition})")
        is_due = erasures != (self.run(f"SELECT erasures FROM {ERASURES.name}").scalar() or 0)
        if is_due:
            self.run("VACUUM")
            self.delete(Change(ERASURES))
            self.run(f"INSERT INTO {ERASURES.name} VALUES (:erasures)", erasures=erasures)
            self.connection.commit()
        self.run(f"PRAGMA busy_timeout = {5000 if is_due else 1000}").close()
        if self.run("PRAGMA wal_checkpoint(TRUNCATE)").scalar() and is_due:
            log.warning(
                "A reader's open transaction keeps erased rows in the SQLite file's bytes. Once it "
                "ends, `recsys publish` or the next run overwrites them."
            )


def _values(cells: pa.Array) -> list[object]:
    """SQLite has no type for times; its functions read ISO text."""
    return list(
        (cells.cast(pa.string()) if pa.types.is_timestamp(cells.type) else cells).to_pylist()
    )
