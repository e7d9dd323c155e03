"""Finds where the rows of a text table start, and whether a header precedes them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from recsys.errors import InputError
from recsys.importing import columns, histories
from recsys.importing.columns import NUMBER
from recsys.importing.doubts import MissingColumn
from recsys.importing.shapes import plain
from recsys.importing.source import Layout, Sample, Workspace

_TITLE_ROWS = 30


@dataclass(frozen=True)
class Start:
    layout: Layout
    width: int
    skip: int = 0
    """Rows before the first row of data."""
    headings: Sequence[str] = ()


def find_start(work: Workspace, name: str, rows: Sample) -> Start:
    """`rows` are the file's first, blank ones too."""
    if work.options.header is not False and (start := _after_header(work, name, rows)):
        return start
    sample = _of_usual_width([row for row in rows if any(row)])
    width = len(sample[0])
    if layout := histories.recognise_rows(work, sample):
        return Start(layout, width)
    if work.options.header is None:
        _refuse_unknown_header(work, sample)
    layout = columns.by_position(work, sample)
    read_as = ", ".join(
        f"{field.name}={int(layout.cells[field.role][1:]) + 1}"
        for field in layout.shape.fields
        if re.fullmatch(r"c\d+", layout.cells.get(field.role, ""))
    )
    work.notes.append(f"{name} has no header; its columns are read as {read_as}.")
    return Start(layout, width)


def _after_header(work: Workspace, name: str, rows: Sample) -> Start | None:
    closest: tuple[int, MissingColumn] | None = None
    first = next(number for number, row in enumerate(rows) if any(row))
    for number, row in enumerate(rows[: first + _TITLE_ROWS]):
        headings = _trimmed(row)
        known = _known_headings(work, headings)
        is_declared = work.options.header is True and number == first
        if not is_declared and (not known or _looks_like_data(headings)):
            continue
        # Alone, a word such as "Artists" or "Name" may be a title, or a cell of data.
        if not is_declared and known == 1 and not _could_be_header(rows, number, first):
            continue
        width = len(headings)
        sample = [later[:width] for later in rows[number + 1 :] if len(later) >= width]
        try:
            layout = histories.recognise_headings(work, headings) or columns.by_heading(
                work, headings, sample
            )
        except MissingColumn as missing:
            if closest is None or known > closest[0]:
                closest = known, missing
            continue
        if above := [row for row in rows[:number] if any(row)]:
            if any(len(_trimmed(row)) == width and _looks_like_data(row) for row in above):
                raise InputError(
                    f"there are rows of data above the header in line {number + 1}. Move the "
                    "header to the top, or give --no-header if that line is data."
                )
            work.notes.append(f"{name}: skipped {len(above)} title lines above the header.")
        return Start(layout, width, number + 1, headings)
    if closest:
        raise closest[1]
    return None


def _known_headings(work: Workspace, row: Sequence[str]) -> int:
    aliases = " ".join(group for field in work.shape.fields for group in field.aliases).split()
    chosen = [plain(str(heading)) for heading in work.options.columns.values()]
    known = {*aliases, *(name for name in chosen if name and not name.isdecimal())}
    return sum(plain(cell) in known for cell in row)


def _looks_like_data(row: Sequence[str]) -> bool:
    return bool(row and re.fullmatch(r"\w?\d+", row[0]))


def _could_be_header(rows: Sample, number: int, first: int) -> bool:
    below = [row for row in rows[number + 1 :] if any(row)]
    row = _trimmed(rows[number])
    is_as_wide = not below or len(row) >= len(_of_usual_width(below)[0])
    return is_as_wide and (number == first or len(_trimmed(rows[first])) < len(row))


def _refuse_unknown_header(work: Workspace, sample: Sample) -> None:
    """A header in unknown words must not become a user, an artist or a friendship."""
    first, *rest = sample
    if len(first) == 1 and work.options.user is None:
        raise InputError(
            f"found one column and no known header; the first row is {first[0][:60]!r}. Give "
            "--delimiter, or --no-header if the file is a plain list of ids."
        )

    def has_digit(cell: str) -> bool:
        return any(letter.isdigit() for letter in cell)

    def is_of_a_kind(column: int) -> bool:
        cells = [row[column] for row in rest]
        return all(NUMBER.fullmatch(cell) for cell in cells) or (
            not has_digit(first[column]) and all(map(has_digit, cells))
        )

    telling = range(1 if work.shape.field("name") else len(first))  # a name can be anything
    if rest and not any(map(NUMBER.fullmatch, first)) and any(map(is_of_a_kind, telling)):
        example = " ".join(f"--column {f.name}=NAME" for f in work.shape.fields if f.required)
        raise InputError(
            f"the first row, {', '.join(first)[:120]!r}, looks like a header with unknown names. "
            f"Map them with {example}, add --header if you give positions, or give --no-header "
            "if that row is data."
        )


def _trimmed(row: Sequence[str]) -> Sequence[str]:
    return row[: max((column + 1 for column, cell in enumerate(row) if cell), default=0)]


def _of_usual_width(rows: Sample) -> Sample:
    """The rows of the commonest length, less any columns at the end that all leave empty."""
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == usual]
    width = max(len(_trimmed(row)) for row in rows)
    return [row[:width] for row in rows]
