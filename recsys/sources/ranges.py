"""Finds the rows of a query that changed, by comparing checksums of ranges.

A range is a run of `width` places (see `dialects.py`). The warehouse keeps the number of rows and
the sum of their checksums for each range, as they were read. The source's database computes both
again, and only the ranges that differ are read. That finds a new, edited or deleted row wherever it
is, and however late it was committed.
"""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from recsys.importing.readers.databases import run_sql
from recsys.sources.dialects import Dialect, PostgresDialect
from recsys.warehouse.database import Connection, scalar

MOST_RANGES = 40_000
"""Ranges are doubled in width to stay below this number."""
SHRUNKEN_ROWS = 100_000
"""See `compare`."""


class Range(NamedTuple):
    row_count: int
    checksum: int
    bad_rows: int = 0


def digest_of(number: int) -> int:
    """What is stored in place of a range's number, which might be most of a user's id."""
    return int.from_bytes(hashlib.blake2s(b"%d" % number, digest_size=7).digest())


@dataclass
class RangeComparison:
    """The ranges that the query has now, by number."""

    width: int
    same: dict[int, Range] = field(default_factory=dict)
    skipped: dict[int, Range] = field(default_factory=dict)
    """Those that only seem to have lost rows, and are not read."""
    changed: list[int] = field(default_factory=list)
    known_bad_rows: int = 0
    """How many bad rows the changed ranges had before."""


def place_sql(query: Dialect, column: int) -> str:
    return f"coalesce({query.place(column)}, 0)"


def compare(
    query: Dialect, column: int, width: int, stored: Mapping[int, Range], skips_shrunken: bool
) -> RangeComparison:
    """Have the database add up each range.

    Where `since_column` is the time of the last update, every update takes a row out of an old
    range, and reading all those would be reading the table. With `skips_shrunken`, ranges that lost
    rows are read only from the newest down, as far as `SHRUNKEN_ROWS`.
    """
    if isinstance(query, PostgresDialect):
        # The planner expects a group for each row, and would sort them all, or spill to disk.
        run_sql(query.connection, "SET LOCAL enable_sort = off; SET LOCAL work_mem = '32MB'")
    number_sql = f"{place_sql(query, column)} {query.division} {width}"
    sums = f"SELECT {number_sql}, count(*), sum({query.checksum()}) FROM {query.rows} GROUP BY 1"
    found, allowance = RangeComparison(width), SHRUNKEN_ROWS
    for number, rows, checksum in sorted(map(tuple, run_sql(query.connection, sums)), reverse=True):
        before = stored.get(digest_of(number), Range(0, 0))
        now = Range(rows, int(checksum), before.bad_rows)
        may_skip = skips_shrunken and rows < before.row_count
        allowance -= rows if may_skip else 0
        if now == before:
            found.same[number] = now
        elif may_skip and allowance < 0:
            found.skipped[number] = now
        else:
            found.changed.append(number)
            found.known_bad_rows += before.bad_rows
    if isinstance(query, PostgresDialect):
        run_sql(query.connection, "SET LOCAL enable_sort TO DEFAULT")
    return found


def in_ranges(query: Dialect, column: int, width: int, numbers: Collection[int]) -> str:
    """SQL: the row is in one of these ranges."""
    if not numbers:
        return "1 = 0"
    test = (
        f"{place_sql(query, column)} {query.division} {width} IN ({', '.join(map(str, numbers))})"
    )
    lowest = min(numbers) * width
    return f"{query.from_place(column, lowest)} AND {test}" if lowest > 0 else test


def add_up(
    db: Connection, rows: str, found: RangeComparison | None
) -> tuple[int, dict[int, Range]]:
    """The width and the ranges to store. `rows` are the staged ones, whatever their verdict.

    The sums are those of the rows that were read, so they hold whatever is written meanwhile.
    """
    width = found.width if found else _narrowest_width(db, rows)
    sums = db.execute(f"""
        SELECT row_place // {width}, count(*), sum(row_checksum), count(*) FILTER (verdict ^@ 'bad')
        FROM {rows} GROUP BY 1""")
    ranges = {number: Range(*values) for number, *values in sums.fetchall()}
    if found:
        ranges |= found.same | found.skipped
    while len(ranges) > MOST_RANGES:
        width, ranges = 2 * width, _doubled(ranges)
    return width, {digest_of(number): values for number, values in ranges.items()}


def _narrowest_width(db: Connection, rows: str) -> int:
    """A power of two at which there are not many more than `MOST_RANGES`."""
    width = 1
    while True:
        ranges = scalar(db, f"SELECT approx_count_distinct(row_place // {width}) FROM {rows}")
        if ranges < 2 * MOST_RANGES:
            return width
        width <<= (ranges // MOST_RANGES).bit_length() - 1


def _doubled(ranges: dict[int, Range]) -> dict[int, Range]:
    wider: dict[int, Range] = {}
    for number, values in ranges.items():
        half = number // 2 if number >= 0 else -(-number // 2)  # SQL rounds towards zero
        wider[half] = Range(*map(sum, zip(values, wider.get(half, (0, 0, 0)), strict=True)))
    return wider
