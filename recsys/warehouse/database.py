"""Opens DuckDB connections and runs named SQL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import duckdb

from recsys.bundled_files import named_sql
from recsys.config.operations import Compute
from recsys.machine import memory_limit, thread_count

Connection: TypeAlias = duckdb.DuckDBPyConnection

PORTABLE = "STORAGE_VERSION 'v1.4.0'"
"""The option of ATTACH that makes a new file open in DuckDB 1.4 clients."""
MEMORY_SHARE = 0.6
"""DuckDB's part of the memory limit. It counts only its buffers, and Python needs some too."""
LEAST_MEMORY = 128 << 20


class Rows(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    @staticmethod
    def of(result: Connection) -> "Rows":
        return Rows([column[0] for column in result.description], result.fetchall())


def connect(path: Path | None = None, read_only: bool = False, threads: int = 0) -> Connection:
    """A connection to a file, or to memory, that never downloads an extension."""
    db = duckdb.connect(path or ":memory:", read_only=read_only)
    db.execute("SET autoinstall_known_extensions = false; SET enable_progress_bar = false")
    db.execute(f"SET threads = {thread_count(threads):d}")  # DuckDB ignores CPU affinity
    return db


def limit_resources(db: Connection, compute: Compute, at_most: float = float("inf")) -> None:
    """Keep DuckDB within the cores and memory of the settings, or else of the container."""
    allowed = MEMORY_SHARE * (compute.memory_gb * (1 << 30) or memory_limit())
    memory = int(max(min(allowed, at_most), LEAST_MEMORY))
    # A thread that lacks room for its own buffers fails the query; fewer threads spill instead.
    threads = min(thread_count(compute.threads), memory // LEAST_MEMORY)
    db.execute(f"SET threads = {threads:d}; SET memory_limit = '{memory:d}B'")


def drop_buffers(db: Connection, compute: Compute) -> None:
    """Free the cached blocks of the files. DuckDB does so only to meet a lower limit."""
    used = "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE (tag = 'BASE_TABLE') = ?"
    cached, other = (scalar(db, used, [of_files]) for of_files in (True, False))
    if cached >= LEAST_MEMORY:
        with suppress(duckdb.OutOfMemoryException):  # some blocks are still in use
            db.execute(f"SET memory_limit = '{other + LEAST_MEMORY // 4:d}B'")
        limit_resources(db, compute)


def literal(text: str | Path) -> str:
    """Text as an SQL constant, for the places that take no parameter."""
    return str(duckdb.ConstantExpression(str(text)))


def attach(db: Connection, path: Path, name: str, options: str = "READ_ONLY") -> None:
    db.execute(f"ATTACH {literal(path)} AS {name} ({options})")


def run_named(db: Connection, name: str, parameters: Any = None, /, **names: str) -> Connection:
    """Run `sql/<name>.sql`. `names` fill its `{placeholders}`: identifiers, never users' text."""
    sql = named_sql(name).format(**names)
    try:
        return db.execute(sql, parameters)
    except duckdb.Error as error:
        error.add_note(f"in sql/{name}.sql:\n{sql}")
        raise


def scalar(db: Connection, sql: str, parameters: Any = None) -> Any:
    """The first value of the first row, or None."""
    rows = db.execute(sql, parameters).fetchall()
    return rows[0][0] if rows else None


@contextmanager
def transaction(db: Connection) -> Iterator[None]:
    db.begin()
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            db.rollback()
        raise
    db.commit()
