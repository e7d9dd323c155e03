"""What a reader is given, and what it hands back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from recsys.errors import is_interrupt
from recsys.importing.options import ImportOptions
from recsys.importing.shapes import Shape
from recsys.warehouse.database import Connection, connect, scalar

Sample = Sequence[Sequence[str]]
Positions = dict[str, int]
"""Each role's column, from 0."""

Naming = Literal["id", "named", "mbid", "loose"]
"""How rows give their artist: an id alone; an id or else a name; a MusicBrainz id or else a name;
one cell that may be either."""


@dataclass
class Workspace:
    """One import's request, private folder and in-memory database."""

    shape: Shape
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


@dataclass(frozen=True)
class Layout:
    """What the columns of a source mean."""

    shape: Shape
    cells: dict[str, str]
    """Each role's text, as SQL over the source's columns."""
    naming: Naming = "id"
    left_out: str = "NULL"
    """SQL for the reason to leave a row out."""
    by_position: bool = False
    is_history: bool = False
    ignored: Sequence[str] = ()
    """The headings of columns that are not read."""


@dataclass(frozen=True)
class BadRow:
    number: int
    """Its line or, in a format without lines, its row."""
    cause: str
    text: str


def _count_from_one(positions: Sequence[int]) -> list[int]:
    return [position + 1 for position in positions]


@dataclass(frozen=True)
class Source:
    name: str
    query: str
    """Selects the rows, in order, as text columns `c0`, `c1`…"""
    layout: Layout
    unit: str = "row"
    numbers: Callable[[Sequence[int]], list[int]] = _count_from_one
    """The number that a person would give each of these ascending row positions."""
    unsplit: Callable[[], list[BadRow]] = list
    """Rows that `query` skipped because their fields are not the table's; ask after a scan."""
    blank: str = "false"
    """SQL: is this row mere spacing?"""
    fault: str = "NULL"
    """SQL for a fault that only the format can see."""
    has_typed_value: bool = False


@contextmanager
def open_workspace(shape: Shape, options: ImportOptions, threads: int = 0) -> Iterator[Workspace]:
    with TemporaryDirectory(prefix="recsys-import-") as folder, connect(threads=threads) as db:
        spill_to(db, Path(folder) / "spill")
        db.execute("SET TimeZone = 'UTC'")
        try:
            yield Workspace(shape, options, Path(folder), db)
        except RuntimeError as error:
            if is_interrupt(error):
                raise KeyboardInterrupt from None
            raise


def spill_to(db: Connection, folder: Path) -> None:
    """Bound DuckDB's memory, and keep what overflows out of the data folder."""
    threads = scalar(db, "SELECT current_setting('threads')")
    db.execute("SET temp_directory = ?", [str(folder)])
    db.execute("SET memory_limit = ?", [f"{max(1000, 250 * threads)}MB"])
