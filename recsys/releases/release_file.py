"""The DuckDB file of a release: reading it, writing it, and the description that it carries.

Each table of lists has its declaration as its comment, so the file can be blocked in, erased from
and exported with no other file at hand.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import duckdb

from recsys.config import Config
from recsys.config.operations import Compute
from recsys.errors import DamagedError, RecsysError
from recsys.releases.tables import UNVERSIONED_TABLES, ResultTable
from recsys.warehouse.database import (
    PORTABLE,
    Connection,
    attach,
    connect,
    limit_resources,
    literal,
    scalar,
)
from recsys.warehouse.files import log_of

REFUSALS = "Permission denied", "Could not set lock", "Too many open files", "Out of Memory"
"""Failures to open a file that are no sign of damage, so it must not be thrown away for them."""
HEADER_BYTES = 3 * 4096
"""What a DuckDB file holds before its first block."""
INDEXED_FROM = 250_000
"""Rows whose user ids share their first 8 bytes, above which a scan is too slow for a look-up."""


@contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """Attached, not opened: reopening a path would give a replaced file's old contents."""
    with connect() as db:
        try:
            attach(db, path, "results")
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0]
            if any(refusal in cause for refusal in REFUSALS):
                raise RecsysError(f"Cannot open {path}: {cause}") from None
            raise DamagedError(f"Cannot read {path}: {cause}. `recsys run` repairs it.") from None
        db.execute("USE results")
        yield db


@contextmanager
def reading_live(config: Config) -> Iterator[Connection]:
    if not config.published.exists():
        raise RecsysError(f"Nothing is published at {config.published} yet. Run `recsys run`.")
    with reading(config.published) as db:
        yield db


class Stamp(NamedTuple):
    run_id: int
    published_at: datetime


def stamp_of(path: Path) -> Stamp | None:
    """Which release a results file holds; None if it is missing, unreadable or cut short."""
    try:
        file = path.stat()
        return _read_stamp(path, (file.st_ino, file.st_size, file.st_mtime_ns))
    except (FileNotFoundError, DamagedError, duckdb.IOException, duckdb.CatalogException):
        return None


def is_whole(path: Path) -> bool:
    return stamp_of(path) is not None


@lru_cache(maxsize=32)
def _read_stamp(path: Path, signature: tuple[int, int, int]) -> Stamp | None:
    """Cached by inode, size and time, since a run asks often and each look opens a database."""
    with reading(path) as db:
        stamp = Stamp(*db.execute("SELECT run_id, published_at FROM release").fetchall()[0])
        needed = _declared_bytes(db)
    # The file may have been replaced before it was opened, or since.
    return stamp if max(signature[1], path.stat().st_size) >= needed else None


def _declared_bytes(db: Connection) -> int:
    sql = "SELECT total_blocks * block_size FROM pragma_database_size() WHERE database_name = ?"
    return HEADER_BYTES + int(scalar(db, sql, ["results"]))


@contextmanager
def writing(path: Path, compute: Compute) -> Iterator[Connection]:
    """Create or edit a private file. On a clean exit all of it is in that one file."""
    with connect() as db:
        limit_resources(db, compute)
        db.execute(f"SET temp_directory = {literal(path.with_name('spill'))}")
        attach(db, path, "results", f"{PORTABLE}, RECOVERY_MODE no_wal_writes")
        db.execute("USE results")
        yield db
        # On a full disk, closing raises nothing and leaves rows in the log; a checkpoint raises.
        db.execute("CHECKPOINT results")
    if log_of(path).exists():
        raise RecsysError(f"Could not finish writing {path}. Check that the disk has room.")
    # DuckDB cuts free blocks off the end, but its header counts them: that would look like damage.
    with reading(path) as db:
        declared = _declared_bytes(db)
    if path.stat().st_size < declared:
        os.truncate(path, declared)


def tables_of(db: Connection, catalog: str = "results") -> dict[str, ResultTable]:
    """The file's tables of lists, as they were declared when it was written."""
    comments = _comments(db, catalog)
    if not any(comments.values()):
        return dict(UNVERSIONED_TABLES)
    return {
        name: ResultTable.from_json(json.loads(text)) for name, text in comments.items() if text
    }


def table_names(db: Connection, catalog: str = "results") -> list[str]:
    """All of the file's tables, the plain ones too, with `release` last."""
    return sorted(_comments(db, catalog), key=lambda name: (name == "release", name))


def _comments(db: Connection, catalog: str) -> dict[str, str | None]:
    sql = f"SELECT table_name, comment FROM duckdb_tables() WHERE database_name = '{catalog}'"
    return dict(db.execute(sql).fetchall())


def create_tables(db: Connection, tables: Iterable[ResultTable]) -> None:
    for table in tables:
        # Naming a compression spares DuckDB trying each.
        by_type = {"VARCHAR": "dict_fsst", "INTEGER": "bitpacking", "FLOAT": "alprd"}
        named = table.owner, "rank", table.member, table.score
        compression = {name: by_type[kind] for name, kind in table.columns.items() if name in named}
        columns = ", ".join(
            f"{name} {kind}"
            + (f" USING COMPRESSION {compression[name]}" if name in compression else "")
            for name, kind in table.columns.items()
        )
        db.execute(f"CREATE TABLE {table.name} ({columns})")
        db.execute(f"COMMENT ON TABLE {table.name} IS {literal(json.dumps(asdict(table)))}")


def index_if_needed(db: Connection) -> None:
    """DuckDB skips row groups by the first 8 bytes of an id. If ids differ later, index them."""
    for name in sorted({"recommendations", "shelves"} & set(table_names(db))):
        most_rows = f"SELECT count(*) FROM {name} GROUP BY left(user_id, 8) ORDER BY 1 DESC LIMIT 1"
        if (scalar(db, most_rows) or 0) > INDEXED_FROM:
            db.execute(f"CREATE INDEX {name}_by_user ON {name} (user_id)")
