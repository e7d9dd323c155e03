"""Opens DuckDB connections and runs named SQL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import duckdb

from recsys.bundled_files import named_sql

Connection: TypeAlias = duckdb.DuckDBPyConnection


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
    if threads:
        db.execute(f"SET threads = {threads:d}")
    return db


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
