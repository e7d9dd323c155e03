"""Writes query results as Parquet, or as CSV that is safe to open in a spreadsheet.

A spreadsheet runs a cell that starts like a formula. An apostrophe in front keeps it text, but
an id with an apostrophe no longer joins, so for ids the caller has to choose.
"""

import re
from pathlib import Path
from typing import Literal

from recsys.errors import RecsysError
from recsys.warehouse.database import Connection, literal

CsvText = Literal["ask", "exact", "escape"]

# Python and DuckDB read both patterns alike.
_FORMULA = r"[ \t\r\n]*[=+@-]|[\t\r]"
_NEGATIVE_NUMBER = r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?"


def safe_cell(column: str, text: str, csv_text: CsvText) -> str:
    """`text` as it goes into the CSV column of that name."""
    if csv_text == "exact" or not re.match(_FORMULA, text) or re.fullmatch(_NEGATIVE_NUMBER, text):
        return text
    if csv_text == "ask" and _is_id(column):
        raise RecsysError(
            f"The {column} {text!r} would run as a formula in a spreadsheet, and escaping it "
            "would change the id. Choose --exact (text as it is, for programs) or --escape (an "
            "apostrophe in front, for spreadsheets), or use Parquet or JSON."
        )
    return f"'{text}"


def write_table(
    db: Connection,
    query: str,
    path: Path,
    format: Literal["parquet", "csv"],
    csv_text: CsvText,
) -> None:
    """Write the rows of `query` to `path`. Parquet is always exact."""
    options = "FORMAT parquet, COMPRESSION zstd"
    if format == "csv":
        options = "FORMAT csv, HEADER, COMPRESSION none"
        if csv_text != "exact":
            query = _safe_query(db, query, csv_text)
    db.execute(f"COPY ({query}) TO {literal(path)} ({options})")


def identifier(name: str) -> str:
    """A column name as SQL."""
    return '"' + name.replace('"', '""') + '"'


def _is_id(column: str) -> bool:
    return column.lower().endswith("_id")


def _safe_query(db: Connection, query: str, csv_text: CsvText) -> str:
    """`safe_cell`, applied by DuckDB to every cell of `query`."""
    result = db.sql(f"FROM ({query})")
    cells = []
    for name, kind in zip(result.columns, result.types, strict=True):
        cell = identifier(name)
        if kind.id in ("varchar", "enum", "blob", "union", "variant"):
            text = f"{cell}::VARCHAR"
            risky = (
                f"regexp_matches({text}, '^(?:{_FORMULA})') "
                f"AND NOT regexp_full_match({text}, '{_NEGATIVE_NUMBER}')"
            )
            if csv_text == "ask" and _is_id(name):
                found = db.execute(f"SELECT {text} FROM ({query}) WHERE {risky} LIMIT 1")
                for (example,) in found.fetchall():
                    safe_cell(name, example, csv_text)
            else:
                cell = f"CASE WHEN {risky} THEN '''' || {text} ELSE {text} END"
        heading = identifier(safe_cell("", name, csv_text))
        cells.append(f"{cell} AS {heading}")
    return f"SELECT {', '.join(cells)} FROM ({query})"
