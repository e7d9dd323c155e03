"""Finds where the rows of a text table start, and whether a header precedes them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from recsys.errors import InputError
from recsys.importing import columns, limits
from recsys.importing.columns import NUMBER, MissingColumn
from recsys.importing.tables import TABLES, Table, plain
from recsys.importing.workspace import Layout, Sample, Workspace

TITLE_ROWS = 30
_INDEX = re.compile(r"|index|Unnamed: [\d.]+")
_COMMENTS = ("# ", "% ")


class Start(NamedTuple):
    layout: Layout
    width: int
    skip: int
    """Rows before the first row of data."""
    headings: Sequence[str] = ()


def find_start(work: Workspace, name: str, rows: Sample) -> Start:
    """`rows` are the file's first, blank ones too."""
    if not any(map(any, rows)):
        raise InputError("it is empty. Export it again.")
    _refuse_adjacency_lists(work, rows)
    limits.check_columns(max(len(_trimmed(row)) for row in rows))
    if start := _as_dump(work, rows):
        return start
    if work.options.header is not False and (start := _after_header(work, name, rows)):
        return start
    skip = next((n for n, row in enumerate(rows) if any(row) and row[0][:2] not in _COMMENTS), 0)
    first = _trimmed(rows[skip])
    # pandas writes its row numbers under such headings, and numbers the columns that have no name.
    indexes = sum(1 for _ in takewhile(_INDEX.fullmatch, first))
    is_numbered = list(first[indexes:]) == [str(n) for n in range(len(first) - indexes)]
    has_header = bool(work.options.header or (indexes and is_numbered and first[indexes:]))
    sample = _of_usual_width([row for row in rows[skip + has_header :] if any(row)] or [first])
    if work.options.header is None and not has_header:
        _refuse_other_headings(work, first)
        _refuse_unknown_header(work, sample)
        is_alone = not any(row[0] == "0" or "1" in row[1:2] for row in sample[1:])
        if is_numbered and len(first) > 2 and is_alone:
            raise InputError("the first row may number the columns. Give --header or --no-header.")
    layout = columns.by_position(work, sample, first=indexes if has_header else 0)
    read = {c: int(sql[1:]) + 1 for c, sql in layout.cells.items() if re.fullmatch(r"c\d+", sql)}
    read_as = ", ".join(f"{column}={position}" for column, position in read.items())
    work.notes.append(f"{name} has no known header; its columns are read as {read_as}.")
    return Start(layout, len(sample[0]), skip + has_header)


def known_headings(work: Workspace, row: Sequence[str]) -> int:
    own = [c for c in work.table.columns if not c.is_extra or c.name.startswith("artist")]
    known = {heading for column in own for group in column.groups for heading in group}
    known |= {plain(c) for c in map(str, work.options.columns.values()) if not c.isdecimal()}
    return sum(plain(cell) in known for cell in row[: limits.COLUMNS] if cell)


def _as_dump(work: Workspace, rows: Sample) -> Start | None:
    """A known export without a header, if most rows fit it and only titles precede them."""
    skip = next((number for number, row in enumerate(rows) if any(row[1:])), None)
    if skip is None or work.options.columns or work.options.header:
        return None
    sample = _of_usual_width([row for row in rows[skip:] if any(row)])
    for export in columns.exports_for(work):
        fields = export.signature
        if (
            isinstance(fields, dict)
            and 0 <= len(fields) - len(sample[0]) <= export.may_lack_last_field
        ):
            fits = [all(map(re.fullmatch, fields.values(), row)) for row in (rows[skip], *sample)]
            # Without a word, a dump's rows are as likely a plain table of ids and numbers.
            has_words = not all(NUMBER.fullmatch(row[2]) for row in sample)
            has_header = not fits[0] and known_headings(work, rows[skip]) > 0
            is_sure = len(fields) > 6  # so many fields do not fit by chance, whatever is above them
            most_fit = 2 * sum(fits[1:]) > len(sample) - has_header
            if most_fit and (is_sure or (has_words and not has_header)):
                layout = columns.by_export(work, export, list(fields))
                if export.utc_line and not any(export.utc_line in row[:1] for row in rows):
                    layout = replace(layout, clock="local")
                return Start(layout, len(fields), skip + has_header)
    return None


def _after_header(work: Workspace, name: str, rows: Sample) -> Start | None:
    closest: tuple[int, MissingColumn] | None = None
    first = next(number for number, row in enumerate(rows) if any(row))
    for number, row in enumerate(rows[: first + TITLE_ROWS]):
        headings = _trimmed(row)
        known = len(row) if columns.export_with(work, row) else known_headings(work, row)
        if not known or _looks_like_data(headings):
            continue
        # Alone, a word such as "Artists" or "Name" may be a title, or a cell of data.
        if known == 1 and not _could_be_header(rows, number, first):
            continue
        width = len(headings)
        sample = [later[:width] for later in rows[number + 1 :] if len(later) >= width]
        try:
            layout = columns.by_heading(work, headings, sample)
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


def _looks_like_data(row: Sequence[str]) -> bool:
    return bool(row and re.fullmatch(r"\w?\d+", row[0]))


def _could_be_header(rows: Sample, number: int, first: int) -> bool:
    below = [row for row in rows[number + 1 :] if any(row)]
    row = _trimmed(rows[number])
    is_as_wide = not below or len(row) >= len(_of_usual_width(below)[0])
    return is_as_wide and (number == first or len(_trimmed(rows[first])) < len(row))


def _refuse_adjacency_lists(work: Workspace, rows: Sample) -> None:
    """Read as a table, a user's second item would become a count and the rest bad rows."""
    filled = [_trimmed(row) for row in rows if any(row)]
    widths = Counter(map(len, filled))
    is_ragged = len(widths) > 2 or (max(widths) > 4 and len(widths) > 1)
    is_ragged &= max(widths.values()) < 0.8 * len(filled)
    if is_ragged and all(re.fullmatch(r"\w*\d", cell) for row in filled for cell in row):
        raise InputError(
            "it is an adjacency list: each line has a user and all their items. Write one row for "
            f"each pair instead, with the columns of {work.table.name}."
        )


def _refuse_other_headings(work: Workspace, first: Sequence[str]) -> None:
    """A row with the heading of an optional column, or with two of any table, is not data."""

    def known_to(*tables: Table) -> list[str]:
        groups = [group for table in tables for column in table.columns for group in column.groups]
        return [cell for cell in first if cell and any(plain(cell) in group for group in groups)]

    known = known_to(*TABLES.values())
    has_values = _looks_like_data(first) or any(cell[:1].isdigit() for cell in first)
    if not has_values and (len(known) > 1 or known_to(work.table)):
        example = " ".join(f"--column {c.name}=NAME" for c in work.table.columns if c.required)
        raise InputError(
            f"the first row has the heading {known[0]!r}, but not those that {work.table.name} "
            f"needs. Map them with {example}, add --header if you give positions, or give "
            "--no-header if that row is data."
        )


def _refuse_unknown_header(work: Workspace, sample: Sample) -> None:
    """A header in unknown words must not become a user, an artist or a friendship."""
    first, *rest = sample
    if len(first) == 1 and work.options.user is None:
        raise InputError(
            f"found one column and no known header; the first row is {first[0][:60]!r}. Give "
            "--delimiter, or --no-header if the file is a plain list of ids."
        )

    def is_unlike_its_column(column: int) -> bool:
        cells = [row[column] for row in rest]
        return all(map(NUMBER.fullmatch, cells)) or (
            not re.search(r"\d", first[column]) and all(re.search(r"\d", cell) for cell in cells)
        )

    # A name can be anything, so its column tells only if several rows all hold numbers.
    has_numbers = len(rest) > 1 and all(NUMBER.fullmatch("".join(row[1:2])) for row in rest)
    telling = range(1 if work.table.has("name") and not has_numbers else len(first))
    if rest and not any(map(NUMBER.fullmatch, first)) and any(map(is_unlike_its_column, telling)):
        example = " ".join(f"--column {c.name}=NAME" for c in work.table.columns if c.required)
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
