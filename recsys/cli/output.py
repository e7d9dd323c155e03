"""Prints rows as a table, CSV or JSON. No terminal or spreadsheet obeys the text in them."""

import csv
import functools
import io
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from itertools import chain
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from recsys.text import printable

if TYPE_CHECKING:
    import pyarrow as pa

    from recsys.warehouse.database import Connection
    from recsys.warehouse.table_files import CsvText

Rows = Sequence[Sequence[Any]]

_BATCH_ROWS = 20_000
_ALIGNED_CELLS = 10_000
"""Rich takes about half a second for this many, so a larger table is printed with tabs."""
_JSON_STRING_OR_NON_FINITE = re.compile(r'"(?:[^"\\]|\\.)*"|(NaN|-?Infinity)')
_LEFT_RAW_BY_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Output:
    format: str = "table"
    csv_text: "CsvText" = "ask"

    def rows(self, columns: Sequence[str], rows: Rows) -> None:
        """Print a small result, importing nothing heavy."""
        if self.format == "json":
            objects = (dict(zip(columns, row, strict=True)) for row in rows)
            _print_json([[json.dumps(o, ensure_ascii=False, default=_plain) for o in objects]])
        elif self.format == "csv":
            _print_csv([_csv(columns, rows, self.csv_text)])
        else:
            _print_table(columns, [rows])

    def table(self, table: "pa.Table") -> None:
        """Print a result of any size and any types."""
        import tempfile

        from recsys.warehouse.database import connect
        from recsys.warehouse.table_files import write_table

        with connect() as db:
            db.execute("SET TimeZone = 'UTC'")
            db.register("result", table.rename_columns(_distinct(table.column_names)))
            if self.format == "json":
                batches = _batches(db, _json_query(db))
                _print_json([text for (text,) in batch] for batch in batches)
            elif self.format == "csv":
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder) / "result.csv"
                    write_table(db, "FROM result", path, "csv", self.csv_text)
                    with path.open(encoding="utf-8", newline="") as file:
                        _print_csv(iter(lambda: file.read(1 << 20), ""))
            else:
                _print_table(table.column_names, _batches(db, _display_query(db)))


def csv_text_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--exact` and `--escape`; the command gets the choice as `csv_text`."""

    @click.option("--exact", is_flag=True, help="CSV: text as it is, even if it is a formula.")
    @click.option("--escape", is_flag=True, help="CSV: put ' before ids that are formulas too.")
    @functools.wraps(command)
    def with_choice(*arguments: Any, exact: bool, escape: bool, **options: Any) -> None:
        if exact and escape:
            raise click.UsageError("Give --exact or --escape, not both.")
        command(*arguments, csv_text="exact" if exact else "escape" if escape else "ask", **options)

    return with_choice


def row_output(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--format`, `--exact` and `--escape`; the command gets an `Output` as `output`."""

    @click.option(
        "--format",
        type=click.Choice(["table", "csv", "json"]),
        default="table",
        show_default=True,
        help="How to print the rows.",
    )
    @csv_text_options
    @functools.wraps(command)
    def with_output(*arguments: Any, format: str, csv_text: "CsvText", **options: Any) -> None:
        command(*arguments, output=Output(format, csv_text), **options)

    return with_output


def _distinct(names: Sequence[str]) -> list[str]:
    """Numbers the repeats among column names: a join may have some, and JSON keys must differ."""
    taken: dict[str, str] = {}
    for name in names:
        candidate, number = name, 0
        while candidate.lower() in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken[candidate.lower()] = candidate
    return list(taken.values())


def _batches(db: "Connection", query: str) -> Iterator[Rows]:
    for batch in db.sql(query).to_arrow_reader(_BATCH_ROWS):
        yield list(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _json_query(db: "Connection") -> str:
    from recsys.warehouse.table_files import identifier

    result = db.sql("FROM result")
    fields = []
    for name, kind in zip(map(identifier, result.columns), result.types, strict=True):
        is_time = kind.id.startswith("timestamp")
        value = f"replace({name}::VARCHAR, ' ', 'T')" if is_time else name
        fields.append(f"{name} := {value}")
    return f"SELECT to_json(struct_pack({', '.join(fields)}))::VARCHAR FROM result"


def _display_query(db: "Connection") -> str:
    """Casts all but numbers to text in DuckDB, because Python lacks some of DuckDB's types."""
    numbers = ("tinyint", "smallint", "integer", "bigint", "float", "double", "decimal")
    cells = [
        f"#{position}" if kind.id.removeprefix("u") in numbers else f"#{position}::VARCHAR"
        for position, kind in enumerate(db.sql("FROM result").types, start=1)
    ]
    return f"SELECT {', '.join(cells)} FROM result"


def _plain(value: Any) -> Any:
    """A value that JSON and CSV have no type for: a time, a NumPy scalar, a path."""
    if isinstance(value, date | time):
        return value.isoformat()
    return value.item() if hasattr(value, "item") else str(value)


def _write(text: str) -> None:
    """UTF-8 with the line ends as given, whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def _print_json(batches: Iterable[Sequence[str]]) -> None:
    opening = "[\n"
    for objects in filter(None, batches):
        text = ",\n".join(objects)
        if "NaN" in text or "Infinity" in text:  # JSON has no such numbers, so they become text
            text = _JSON_STRING_OR_NON_FINITE.sub(lambda m: f'"{m[1]}"' if m[1] else m[0], text)
        _write(opening + _LEFT_RAW_BY_JSON.sub(lambda m: f"\\u{ord(m[0]):04x}", text))
        opening = ",\n"
    _write("[]\n" if opening == "[\n" else "\n]\n")


def _csv(columns: Sequence[str], rows: Rows, csv_text: "CsvText") -> str:
    from recsys.warehouse.table_files import safe_cell

    def line(names: Sequence[str], cells: Sequence[Any]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(
            safe_cell(name, cell, csv_text) if isinstance(cell, str) else cell
            for name, cell in zip(names, cells, strict=True)
        )
        return text.getvalue().removesuffix("\r\n") + "\n"

    return line([""] * len(columns), columns) + "".join(line(columns, row) for row in rows)


def _print_csv(pieces: Iterable[str]) -> None:
    for piece in pieces:
        _write("\n".join(map(printable, piece.split("\n"))) if sys.stdout.isatty() else piece)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isprintable() else printable(value)
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e12 else f"{value:.3e}"
    return "" if value is None else printable(str(value))


def _print_table(columns: Sequence[str], batches: Iterable[Rows]) -> None:
    """No cell is ever cut or wrapped."""
    batches = iter(batches)
    first = next(batches, [])
    if len(first) * len(columns) <= _ALIGNED_CELLS:
        _write(_aligned(columns, first))
    else:
        batches = chain([[columns, ["-" * len(name) for name in columns]], first], batches)
    for rows in batches:
        _write("".join("\t".join(map(_shown, row)) + "\n" for row in rows))


def _aligned(columns: Sequence[str], rows: Rows) -> str:
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for position, name in enumerate(columns):
        numeric = any(isinstance(row[position], Number) for row in rows)
        table.add_column(
            Text(printable(name)), justify="right" if numeric else "left", no_wrap=True
        )
    table.add_row(*(Rule(characters="-") for _ in columns))
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row))  # in a Text, markup is not obeyed
    text = io.StringIO()
    Console(file=text, width=sys.maxsize, height=1, color_system=None, force_jupyter=False).print(
        table
    )
    return "".join(line.rstrip(" ") + "\n" for line in text.getvalue().splitlines())
