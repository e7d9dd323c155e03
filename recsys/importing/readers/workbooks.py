"""Reads a sheet of an xlsx workbook, by way of CSV."""

import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from recsys.errors import InputError
from recsys.importing import limits
from recsys.importing.headers import find_start
from recsys.importing.readers.delimited import SAMPLE_ROWS, CsvDialect, read_dialect
from recsys.importing.readers.typed_tables import cell_text
from recsys.importing.tables import TABLES
from recsys.importing.workspace import File, RawTable, Workspace


def read_workbook(work: Workspace, file: File) -> RawTable:
    from openpyxl import load_workbook

    copy = replace(file, path=work.new_file())
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            file.path.open("rb") as content,
            closing(load_workbook(content, read_only=True, data_only=True)) as workbook,
            copy.path.open("w", encoding="utf-8", newline="") as text,
        ):
            rows = _rows(file, _sheet(work, file, workbook))
            first = list(islice(rows, SAMPLE_ROWS))
            width = max(map(len, first), default=0)
            writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerows(row and (row + [""] * width)[:width] for row in chain(first, rows))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
        raise InputError(f"the workbook is damaged ({error}). Save it again.") from None
    source = read_dialect(work, copy, CsvDialect(","))
    return replace(source, unit="row", day_zero=workbook.epoch.isoformat())


def _sheet(work: Workspace, file: File, workbook: Any) -> Any:
    sheets = workbook.worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
    names = [name for name, table in TABLES.items() if table is work.table]
    wanted = [work.options.sheet.casefold()] if work.options.sheet else names
    found = [sheet for sheet in sheets if sheet.title.casefold() in wanted]
    if not found and not work.options.sheet:
        filled = [sheet for sheet in sheets if any(map(any, sheet.values))] or sheets[:1]
        found = filled if len(filled) == 1 else _with_table(work, file, filled)
    if len(found) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(f"choose one of its sheets with --sheet: {titles}.")
    if len(sheets) > 1:
        work.notes.append(f"{file.name}: read the sheet {found[0].title!r}; --sheet names another.")
    return found[0]


def _with_table(work: Workspace, file: File, sheets: list[Any]) -> list[Any]:
    """The sheets that hold a known export or, if there are none, any table of the kind wanted."""
    layouts = {}
    for sheet in sheets:
        with suppress(InputError):
            rows = list(islice(_rows(file, sheet), 100))
            layouts[sheet] = find_start(replace(work, notes=[]), "", rows).layout
    return [sheet for sheet, layout in layouts.items() if layout.export] or list(layouts)


def _rows(file: File, sheet: Any) -> Iterator[list[str]]:
    for cells in sheet.iter_rows():
        row = [_text(cell) for cell in cells]
        file.allowance.spend(sum(map(len, row)) + 8 * len(row))  # text that repeats is stored once
        while row and not row[-1]:
            row.pop()
        limits.check_columns(len(row))
        yield row


def _text(cell: Any) -> str:
    """The cell as shown: 7 in the format 000 is the id 007."""
    if cell.value is None or cell.data_type == "e":
        return ""
    is_long = isinstance(cell.value, int) and abs(cell.value) >= 1e15  # a sheet keeps 15 digits
    text = cell_text(float(cell.value) if is_long else cell.value) or ""
    if cell.data_type == "n" and text.isdigit() and re.fullmatch("0+", cell.number_format):
        return text.zfill(len(cell.number_format))
    return text.replace("\r\n", "\n").replace("\r", "\n")
