"""Reads a sheet of an xlsx workbook, by way of CSV."""

import csv
import re
import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from recsys.errors import InputError
from recsys.importing import limits
from recsys.importing.cell_text import cell_text
from recsys.importing.delimited import Dialect, read_dialect
from recsys.importing.headers import find_start
from recsys.importing.source import File, Source, Workspace


def read_workbook(work: Workspace, file: File) -> Source:
    from openpyxl import load_workbook

    try:
        with file.path.open("rb") as content, warnings.catch_warnings(action="ignore"):
            workbook = load_workbook(content, read_only=True, data_only=True)
            with closing(workbook):
                rows = _rows(_sheet(work, file, workbook).iter_rows())
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
        raise InputError(f"the workbook is damaged ({error}). Save it again.") from None
    width = max(map(len, rows), default=0)
    copy = File(file.name, work.new_file())
    with copy.path.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerows(row + [""] * (width - len(row)) if row else [] for row in rows)
    return replace(read_dialect(work, copy, Dialect(",")), unit="row")


def _sheet(work: Workspace, file: File, workbook: Any) -> Any:
    sheets = workbook.worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
    wanted = work.options.sheet or work.shape.table.removesuffix("_edges")
    found = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
    if not found and not work.options.sheet:
        filled = [sheet for sheet in sheets if any(map(any, sheet.values))] or sheets[:1]
        found = filled if len(filled) == 1 else [s for s in filled if _has_table(work, s)]
    if len(found) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(f"choose one of its sheets with --sheet: {titles}.")
    if len(sheets) > 1:
        work.notes.append(f"{file.name}: read the sheet {found[0].title!r}; --sheet names another.")
    return found[0]


def _has_table(work: Workspace, sheet: Any) -> bool:
    rows = _rows(islice(sheet.iter_rows(), 100))
    try:
        return any(rows) and bool(find_start(replace(work, notes=[]), "", rows))
    except InputError:
        return False


def _rows(sheet_rows: Iterable[Any]) -> list[list[str]]:
    rows = []
    for cells in sheet_rows:
        row = [_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        if len(row) > limits.SHEET_COLUMNS:
            raise InputError(f"it has over {limits.SHEET_COLUMNS:,} columns. Remove some.")
        rows.append(row)
    return rows


def _text(cell: Any) -> str:
    """The cell as shown: 7 in the format 000 is the id 007."""
    if cell.value is None or cell.data_type == "e":
        return ""
    is_long = isinstance(cell.value, int) and abs(cell.value) >= 1e15  # a sheet keeps 15 digits
    text = cell_text(float(cell.value) if is_long else cell.value) or ""
    if cell.data_type == "n" and text.isdigit() and re.fullmatch("0+", cell.number_format):
        return text.zfill(len(cell.number_format))
    return re.sub("\r\n?", "\n", text)
