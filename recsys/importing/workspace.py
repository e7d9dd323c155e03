"""What a reader is given, and what it hands back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from recsys.importing.exports import ServiceExport
from recsys.importing.limits import Allowance
from recsys.importing.options import ImportOptions
from recsys.importing.tables import Table
from recsys.warehouse.database import Connection

Sample = Sequence[Sequence[str]]
"""The first rows of a table, as text."""


@dataclass
class Workspace:
    """One import's request, private folder and in-memory database."""

    table: Table
    options: ImportOptions
    folder: Path
    db: Connection
    notes: list[str] = field(default_factory=list)
    _numbers: Iterator[int] = field(default_factory=count)

    def new_name(self) -> str:
        return f"part_{next(self._numbers)}"

    def new_file(self) -> Path:
        return self.folder / self.new_name()


@dataclass(frozen=True)
class File:
    name: str
    """As messages show it."""
    path: Path
    allowance: Allowance
    owner: str | None = None
    """The user that its archive names."""


@dataclass(frozen=True)
class Layout:
    """What the columns of a source mean."""

    table: Table
    cells: dict[str, str]
    """Each of the table's columns that is given, as SQL over the source's `c0`, `c1`…"""
    leave_out: dict[str, str] = field(default_factory=dict)
    account: str | None = None
    """SQL for the service's name of the user, where `--user` renames it."""
    export: ServiceExport | None = None
    stamps_end: bool = False
    by_position: bool = False
    ignored: Sequence[str] = ()
    """The headings of columns that are not read."""
    clock: Literal["utc", "local"] | None = None
    """Whether times without a zone are known to be UTC, or even epoch times are local."""

    @property
    def has_details(self) -> bool:
        """Whether its plays can be recognised in another service's history."""
        return bool(self.export) or "track" in self.cells


class BadRow(NamedTuple):
    number: int
    """Its line or, in a format without lines, its row."""
    cause: str
    text: str


@dataclass(frozen=True)
class RawTable:
    name: str
    query: str
    """Selects the rows, in order, as text columns `c0`, `c1`…"""
    layout: Layout
    unit: str = "row"
    numbers: Callable[[Sequence[int]], list[int]] = lambda positions: [p + 1 for p in positions]
    """The number that a person would give each of these ascending row positions."""
    unsplit: Callable[[], list[BadRow]] = list
    """Rows that `query` skipped because their fields are not the table's; ask after a scan."""
    blank: str = "false"
    """SQL: is this row mere spacing?"""
    fault: str = "NULL"
    """SQL for a fault that only the format can see."""
    has_typed_number: bool = False
    day_zero: str = "1899-12-30"
    """The day from which a spreadsheet's day numbers count."""
    passed_on: dict[str, str] = field(default_factory=dict)
    """Columns to stage unchecked, as SQL."""
    row_identity: Sequence[str] | None = None
    """For the service's own database, where every distinct row is a play: the unread columns."""
