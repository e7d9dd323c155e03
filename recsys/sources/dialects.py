"""The SQL by which each kind of database gives a row its place and its checksum.

A row's *place* is a whole number that grows with one of its columns: a sixteenth of a number, or
the second of a time. Text has no such order, so its place is a hash. Null has the place 0.
A row's *checksum* is a 32-bit hash of all its columns.
"""

import hashlib
import math
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from recsys.importing.readers.databases import run_sql

NUMBERS_PER_PLACE = 16
TEXT_PLACES = 1 << 15
_LARGEST = 9e18


class Dialect:
    """A query in a database that cannot compute checksums, so that every fetch reads all of it."""

    has_checksums = False
    division = "/"
    """The operator that divides whole numbers, rounding towards zero."""

    def __init__(self, connection: sa.Connection, query: str) -> None:
        self.connection = connection
        self.rows = f"(\n{query.strip().rstrip(';')}\n) q"
        """SQL to select from."""
        self.names: list[str] = []
        self.types: list[Any] = []
        self.precisions: list[Any] = []
        self.cells: list[str] = []
        """SQL for each column."""
        if self.has_checksums:
            fields: Any = run_sql(
                connection, f"SELECT * FROM {self.rows} LIMIT 0"
            ).cursor.description
            self.names, self.types = [field[0] for field in fields], [field[1] for field in fields]
            self.precisions = [(field[4], field[5]) for field in fields]
            self.cells = [f"q.{self.quoted(name)}" for name in self.names]
            self.prepare()

    def quoted(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def prepare(self) -> None:
        """Set the session up for the SQL of the other methods."""

    def is_ordered(self, column: int) -> bool:
        """Whether the column holds numbers or times."""
        raise NotImplementedError

    def place(self, column: int) -> str:
        raise NotImplementedError

    def checksum(self) -> str:
        raise NotImplementedError

    def from_place(self, column: int, place: int) -> str:
        """A test that an index can serve, and that every row from a positive `place` on passes."""
        return "1 = 1"


class PostgresDialect(Dialect):
    has_checksums = True
    INTEGERS, FRACTIONS, TIMES, UUID = (20, 21, 23), (700, 701, 1700), (1082, 1114, 1184), 2950

    def prepare(self) -> None:
        # Aliases, because PostgreSQL lets two columns have one name.
        self.cells = [f"c{column}" for column in range(len(self.names))]
        self.rows += f"({', '.join(self.cells)})"

    def is_ordered(self, column: int) -> bool:
        return self.types[column] in (*self.INTEGERS, *self.FRACTIONS, *self.TIMES)

    def place(self, column: int) -> str:
        cell, kind = self.cells[column], self.types[column]
        if kind in self.INTEGERS:
            return f"{cell}::int8 / {NUMBERS_PER_PLACE}"
        if kind in self.FRACTIONS:
            return f"CASE WHEN abs({cell}) < {_LARGEST} THEN {cell}::int8 / {NUMBERS_PER_PLACE} END"
        if kind in self.TIMES:
            return f"CASE WHEN isfinite({cell}) THEN date_part('epoch', {cell})::int8 END"
        if kind == self.UUID:  # the first 48 bits, which in version 7 are the time
            return f"('x' || encode(uuid_send({cell}), 'hex'))::bit(48)::int8"
        return f'hashtextextended({cell}::text COLLATE "C", 0) & {TEXT_PLACES - 1}'

    def checksum(self) -> str:
        """Each column's hash seeds the next, which is far faster than hashing the row's text."""
        seed = "1"
        for cell, kind in zip(self.cells, self.types, strict=True):
            if kind in self.INTEGERS:
                seed = f"hashint8extended(coalesce({cell}::int8, -1234567891), {seed})"
            elif kind in self.TIMES:
                seed = f"hashfloat8extended(coalesce(date_part('epoch', {cell}), 'NaN'), {seed})"
            else:
                seed = f'hashtextextended(coalesce({cell}::text, chr(1)) COLLATE "C", {seed})'
        return f"({seed} >> 32)::int4"

    def from_place(self, column: int, place: int) -> str:
        if self.types[column] in self.INTEGERS:
            return f"{self.cells[column]} >= {place * NUMBERS_PER_PLACE}"
        if self.types[column] in self.TIMES:
            return f"{self.cells[column]} >= to_timestamp({place - 1})"
        return super().from_place(column, place)


class MySql(Dialect):
    has_checksums = True
    division = "DIV"
    NUMBERS, TIMES = (0, 1, 2, 3, 4, 5, 8, 9, 246), (7, 10, 12)

    def quoted(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def is_ordered(self, column: int) -> bool:
        return self.types[column] in (*self.NUMBERS, *self.TIMES)

    def place(self, column: int) -> str:
        cell, kind = self.cells[column], self.types[column]
        if kind in self.NUMBERS:
            return f"{cell} DIV {NUMBERS_PER_PLACE}"
        return f"TO_SECONDS({cell})" if kind in self.TIMES else f"CRC32({cell}) MOD {TEXT_PLACES}"

    def checksum(self) -> str:
        cells = ", ".join(f"QUOTE(CAST({cell} AS BINARY))" for cell in self.cells)
        return f"CAST(CONV(LEFT(MD5(CONCAT({cells})), 8), 16, 10) AS SIGNED)"

    def from_place(self, column: int, place: int) -> str:
        if self.types[column] in self.NUMBERS:
            return f"{self.cells[column]} >= {place * NUMBERS_PER_PLACE}"
        return super().from_place(column, place)


class SqliteDialect(Dialect):
    """Its columns have no types and it has no hash function, so Python looks at each value."""

    has_checksums = True

    def prepare(self) -> None:
        driver: Any = self.connection.connection.driver_connection
        driver.create_function("recsys_place", 1, _place_of, deterministic=True)
        driver.create_function("recsys_checksum", 1, _hash_of, deterministic=True)

    def is_ordered(self, column: int) -> bool:
        cell = self.cells[column]
        first = f"SELECT {cell} FROM {self.rows} WHERE {cell} IS NOT NULL LIMIT 1"
        return _ordered_place(run_sql(self.connection, first).scalar()) is not None

    def place(self, column: int) -> str:
        return f"recsys_place({self.cells[column]})"

    def checksum(self) -> str:
        text = " || ',' || ".join(f"quote({cell})" for cell in self.cells)
        return f"recsys_checksum(CAST({text} AS BLOB))"


def _ordered_place(value: object) -> int | None:
    if isinstance(value, int | float) and abs(value) < _LARGEST:
        return math.floor(value) // NUMBERS_PER_PLACE
    if isinstance(value, str):
        with suppress(ValueError):
            return int(datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp())
    return None


def _place_of(value: object) -> int | None:
    place = _ordered_place(value)
    if place is None and value is not None:
        return _hash_of(repr(value).encode()) % TEXT_PLACES
    return place


def _hash_of(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2s(data, digest_size=4).digest())


def dialect_for(connection: sa.Connection, query: str) -> Dialect:
    known = {
        "postgresql": PostgresDialect,
        "mysql": MySql,
        "mariadb": MySql,
        "sqlite": SqliteDialect,
    }
    return known.get(connection.dialect.name, Dialect)(connection, query)
