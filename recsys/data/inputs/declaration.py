"""What the declaration of an input table says. The declarations are in `tables.py`."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

USER_COLUMNS = ("user_id", "friend_id")
ARTIST_COLUMNS = ("artist_id", "alias_id")
"""A column's name says whether it holds users or artists. Erasure and merges rely on that."""

_SQL_TYPES = {
    **dict.fromkeys(("count", "rank", "optional_rank"), "BIGINT"),
    **dict.fromkeys(("number", "rating", "weight"), "DOUBLE"),
    **dict.fromkeys(("time", "debut"), "TIMESTAMP"),
}
_UNIT_IN_BRACKETS = re.compile(
    r"(duration|length|played|listened|heard|streamed|(?:play|listen|stream)[a-z]*[ _]?time"
    r"|time[ _](?:spent[ _])?listening)[ _]*"
    r"\((?:in )?(ms|milliseconds|s|secs?|seconds|mins?|minutes)\)"
)


def plain(heading: str) -> str:
    """`User ID`, `userID`, `user_id:token` and `User id (text)` all become `userid`."""
    heading = unicodedata.normalize("NFKC", heading).casefold()
    heading = _UNIT_IN_BRACKETS.sub(r"\1\2", heading)
    return re.sub(r":(token|float)(_seq)?$|(?<=^date)#.+|(?<=.)\(.*\)\s*$|[\W_]", "", heading)


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """Names its macros in `sql/import/kinds.sql`: `read_KIND` types a cell, `KIND_fault` checks."""
    headings: str = ""
    """Besides its name. Commas separate groups, and an earlier group beats a later one."""
    required: bool = False
    is_extra: bool = False
    """Read under a heading only, never by its position."""
    last_resort: str = ""
    """Headings that are read, in this order, only if no other column gives the artist."""
    needs_time: bool = False
    """For a column of times: whether every row must have one."""

    @property
    def groups(self) -> list[list[str]]:
        return [[plain(self.name)], *(group.split() for group in self.headings.split(","))]

    @property
    def sql_type(self) -> str:
        """Its type in the warehouse."""
        return _SQL_TYPES.get(self.kind, "VARCHAR")

    @property
    def is_nullable(self) -> bool:
        """A file must have a required column of times, but a row's time may be unknown."""
        return not self.required or (self.kind == "time" and not self.needs_time)


class Merge(NamedTuple):
    """SQL for one value column. `is_latest` marks the last file's rows, or the newest stored."""

    repeated: str = "arg_max({0}, row_order)"
    """Combines the rows of an import that share a key."""
    stored: str = "max({0})"
    """Combines stored rows that share a key, as a run reads them."""
    updated: str = "coalesce(new.{0}, old.{0})"


class Fingerprint(NamedTuple):
    """A row count and a checksum, by which a run sees that rows have changed.

    Releases store fingerprints under their names, so neither the name nor the SQL may change.
    """

    name: str
    hashed: str
    """SQL for the value of a row that the checksum covers."""
    rows: str
    """SQL that follows FROM."""
    parts: tuple[str, ...] = ()
    """The parts of a `Dataset` that are made from these values."""
    size: str = "count(*)"
    """SQL for the number of rows."""

    @property
    def checksum(self) -> str:
        """The order of the rows has no effect. Hashing again keeps two changes from cancelling."""
        return f"sum(hash({self.hashed}))"


@dataclass(frozen=True, eq=False)
class Table:
    """An input table. Most need only a name, columns, a key, merges and a kind."""

    name: str
    columns: tuple[Column, ...]
    """In the order of a file without a header. Those in `keys` and `values` are stored."""
    keys: tuple[str, ...]
    values: dict[str, Merge] = field(default_factory=dict)
    kind: Literal["event", "state", "rule"] = "state"
    """An event happened once, and a state holds until it is changed. A rule is an admin's
    decision: it creates no user or artist, and the gate never holds it."""
    about: str = ""
    """For the manual."""
    check: str = ""
    """An SQL test that the warehouse makes of every row. `fault` should explain a failure."""

    # Importing and sources
    is_importable: bool = True
    short_name: str = ""
    """Another name for it in `import` and `[sources]`."""
    fault: str = "NULL"
    """SQL for a fault of the row as a whole."""
    leave_out: dict[str, str] = field(default_factory=dict)
    """Each reason to leave a valid row out, and its SQL test."""

    # The pull
    parts: tuple[str, ...] = ()
    """The fields of a `Dataset` that `warehouse/snapshot.py` fills from it. A table with none is a
    further input, which is pulled into `Dataset.matrices` or `Dataset.tables`."""
    aggregates: dict[str, str] = field(default_factory=dict)
    """SQL aggregates over the rows of one user and one artist, each of which becomes the matrix
    `TABLE.NAME`. A null is no entry. By default, the numbers among `values`, or else `rows`."""
    query: str = ""
    """SQL for what `Dataset.tables` gets, in place of the merged rows or besides the matrices."""

    # Change detection and the gate
    own_fingerprints: tuple[Fingerprint, ...] = ()
    """In place of one fingerprint of the stored columns. The first has the table's name."""
    is_activity: bool = False
    """Whether the models learn from its rows."""
    in_catalogue: bool = False
    """Whether a release's reference tables are made from it."""
    may_shrink: bool = False
    """Whether the gate lets it lose rows, as it lets every rule."""

    def has(self, name: str) -> bool:
        return any(column.name == name for column in self.columns)

    @property
    def stored(self) -> list[Column]:
        """The warehouse's columns, in order."""
        return [c for c in self.columns if c.name in self.keys or c.name in self.values]

    def id_columns(self, kind: str) -> list[Column]:
        """The stored columns that hold ids of this kind: `user` or `artist`."""
        names = USER_COLUMNS if kind == "user" else ARTIST_COLUMNS
        return [column for column in self.stored if column.name in names]

    @property
    def partner(self) -> str | None:
        """If every row pairs a user with an artist or with a friend, the column of the latter."""
        filled = {column.name for column in self.stored if not column.is_nullable}
        others = [name for name in ("artist_id", "friend_id") if name in filled]
        return others[0] if others and "user_id" in filled else None

    @property
    def matrices(self) -> dict[str, str]:
        """Its names in `Dataset.matrices`, each with its SQL aggregate."""
        if self.parts or self.partner != "artist_id":
            return {}
        numbers = {
            column.name: self.values[column.name].stored.format(column.name)
            for column in self.stored
            if column.name in self.values and column.sql_type in ("BIGINT", "DOUBLE")
        }
        aggregates = self.aggregates or numbers or {"rows": "count(*)"}
        return {f"{self.name}.{name}": sql for name, sql in aggregates.items()}

    @property
    def fingerprints(self) -> tuple[Fingerprint, ...]:
        hashed = f"hash({', '.join(column.name for column in self.stored)})"
        return self.own_fingerprints or (Fingerprint(self.name, hashed, self.name, self.parts),)
