"""Reads delimited text. DuckDB parses it; Python's reader looks at its start and counts lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from recsys.errors import InputError
from recsys.importing import limits
from recsys.importing.headers import TITLE_ROWS, Start, find_start, known_headings
from recsys.importing.workspace import BadRow, File, RawTable, Workspace
from recsys.warehouse.database import literal

SAMPLE_ROWS = 200
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class CsvDialect(NamedTuple):
    delimiter: str
    escape: str = '"'
    """What precedes a quote inside a quoted field; empty if quotes are just letters."""


def read_delimited(work: Workspace, file: File) -> RawTable:
    delimiter = work.options.delimiter or _delimiter(work, file.path)
    delimiter = _DELIMITER_NAMES.get(delimiter, delimiter)
    if len(delimiter.encode()) > 4:
        raise InputError(f"--delimiter takes a character or two, tab or space, not {delimiter!r}.")
    dialect = _quoting(work, file.path, delimiter)
    if delimiter == " " and not dialect.escape:
        copy = work.new_file()
        with copy.open("wb") as single_spaced:
            for chunk in _chunks(file.path):
                chunk = re.sub(b"  +", b" ", chunk.replace(b"\t", b" "))
                single_spaced.write(chunk.replace(b"\n ", b"\n").lstrip(b" "))
        file = replace(file, path=copy)
    return read_dialect(work, file, dialect)


def read_dialect(work: Workspace, file: File, dialect: CsvDialect) -> RawTable:
    records = islice(_records(file.path, dialect), SAMPLE_ROWS)
    start = find_start(work, file.name, [[cell.strip() for cell in row] for _, row in records])
    scan = _Scan(work, file.path, dialect, start)
    blank = " AND ".join(f"c{column} IS NULL" for column in range(start.width))
    if len(start.headings) > 1:  # files joined end to end repeat their header
        same = (
            f"c{c} IN ({literal(h)}, chr(65279) || {literal(h)})"
            for c, h in enumerate(start.headings)
            if h
        )
        blank += " OR " + " AND ".join(islice(same, 20))
    return RawTable(file.name, scan.query(), start.layout, "line", scan.lines, scan.unsplit, blank)


class _Scan:
    """DuckDB's reading of one file, and the way back from its rows to the file's lines."""

    def __init__(self, work: Workspace, path: Path, dialect: CsvDialect, start: Start) -> None:
        self.db, self.name = work.db, work.new_name()
        self.path, self.dialect, self.start = path, dialect, start

    def query(self) -> str:
        names = [f"c{column}" for column in range(self.start.width)]
        cells = ", ".join(f"nullif(trim({name}), '') AS {name}" for name in names)
        quote = literal(self.dialect.escape and '"')
        pads = bool((export := self.start.layout.export) and export.may_lack_last_field)
        return f"""
            SELECT {cells} FROM read_csv(
                {literal(self.path)}, auto_detect = false, header = false, strict_mode = true,
                columns = {dict.fromkeys(names, "VARCHAR")}, skip = {self.start.skip},
                delim = {literal(self.dialect.delimiter)}, quote = {quote}, new_line = '\\n',
                escape = {literal(self.dialect.escape)}, max_line_size = {limits.LINE_BYTES},
                null_padding = {pads}, hive_partitioning = false,
                rejects_table = '{self.name}', rejects_scan = '{self.name}_scans'
            )"""

    def unsplit(self) -> list[BadRow]:
        spacing = " \t\n\xa0" + self.dialect.delimiter
        skipped = {n: found for n, found in self._skipped().items() if found[1].strip(spacing)}
        last = max(skipped, default=0) if self.dialect.escape else 0
        records = enumerate(islice(_records(self.path, self.dialect), last), start=1)
        lines = {number: line for number, (line, _) in records if number in skipped}
        causes = {
            "MISSING COLUMNS": f"fewer than {self.start.width} fields; is the file cut off?",
            "TOO MANY COLUMNS": f"more than {self.start.width} fields; quote text that has the "
            "delimiter",
        }
        for number, (kind, _) in skipped.items():
            if kind not in causes:
                raise _unreadable(lines.get(number, number), kind != "LINE SIZE OVER MAXIMUM")
        return [BadRow(lines.get(n, n), causes[k], t.strip("\n")) for n, (k, t) in skipped.items()]

    def lines(self, positions: Sequence[int]) -> list[int]:
        skipped, wanted = self._skipped(), set(positions)
        records = islice(enumerate(_records(self.path, self.dialect), 1), self.start.skip, None)
        lines = (
            line
            for number, (line, record) in records
            if number not in skipped and (record or self.start.width == 1)
        )
        return [line for at, line in enumerate(islice(lines, max(wanted) + 1)) if at in wanted]

    def _skipped(self) -> dict[int, tuple[str, str]]:
        """By record number, which is the line number until a quoted field spans lines."""
        found = f"SELECT line, max(error_type::VARCHAR), min(csv_line) FROM {self.name} GROUP BY 1"
        return {number: (kind, text) for number, kind, text in self.db.sql(found).fetchall()}


def _split(lines: Iterable[str], dialect: CsvDialect, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    letter = dialect.delimiter if len(dialect.delimiter) == 1 else "\x1f"  # it splits on just one
    return csv.reader(
        (line.replace(dialect.delimiter, letter) for line in lines),
        delimiter=letter,
        quoting=csv.QUOTE_MINIMAL if dialect.escape else csv.QUOTE_NONE,
        escapechar="\\" if dialect.escape == "\\" else None,
        skipinitialspace=letter != " ",
        strict=strict,
    )


def _records(
    path: Path, dialect: CsvDialect, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line that it starts on."""
    with path.open(encoding="utf-8") as text:
        reader = _split(iter(lambda: text.readline(2 * limits.LINE_BYTES), ""), dialect, strict)
        line = 1
        try:
            for record in reader:
                yield line, record
                line = reader.line_num + 1
        except csv.Error:
            raise _unreadable(line, is_quote=bool(dialect.escape)) from None


def _unreadable(line: int, is_quote: bool) -> InputError:
    if not is_quote:
        return InputError(f"line {line} is over the limit of {limits.LINE_BYTES:,} bytes.")
    return InputError(
        f"line {line} opens a quote that does not close at the end of its field. The file is cut "
        "off or damaged; or, if no field in it is quoted, give --quotes literal."
    )


def _delimiter(work: Workspace, path: Path) -> str:
    """The one that shows a known header, or else splits the most lines alike."""
    with path.open(encoding="utf-8") as text:
        lines = [line[:5000] for line in text.read(1 << 18).split("\n") if line.strip()][:60]
    if lines and "\0" in lines[0][:8]:
        raise InputError("it is not plain text. Name its encoding, such as --encoding utf-16-le.")

    def evidence(delimiter: str) -> tuple[int, int, bool, int]:
        spaced = [" ".join(line.split()) for line in lines] if delimiter == " " else lines
        rows = [row for line in spaced for row in _split([line], CsvDialect(delimiter)) if row[1:]]
        width, alike = max(Counter(map(len, rows)).items(), key=lambda p: p[::-1], default=(1, 0))
        known = max((known_headings(work, row) for row in rows[:TITLE_ROWS]), default=0)
        return known if known > 1 else 0, alike, delimiter in ("\t", "::"), width

    found = {delimiter: evidence(delimiter) for delimiter in ("\t", "::", ";", "|", ",")}
    best = max(found, key=found.__getitem__) if any(e[1] for e in found.values()) else ","
    # Names are full of spaces, so a space separates only where nothing else makes a table.
    needed = sum(c.required for c in work.table.columns) - (work.options.user is not None)
    is_mixed = best == "\t" and any(re.match(r"\s*(\d+\t)?\d+ +\d+\s+\d", line) for line in lines)
    is_narrow = found[best][3] < needed or 2 * found[best][1] < len(lines) - TITLE_ROWS
    if not found[best][0] and not work.table.has("name") and (is_mixed or is_narrow):
        known, _, _, width = evidence(" ")
        if known or width >= max(needed, 2):
            return " "
    return best


def _quoting(work: Workspace, path: Path, delimiter: str) -> CsvDialect:
    """Spreadsheets quote tab-separated text by the CSV rules; in dumps a quote is just a letter."""
    letters, doubled, backslashed = (CsvDialect(delimiter, escape) for escape in ("", '"', "\\"))
    if work.options.quotes == "literal" or not any(b'"' in chunk for chunk in _chunks(path)):
        return letters
    if work.options.quotes is None and delimiter not in ",; ":
        return doubled if _keeps(path, doubled) else letters
    if any(b'\\"' in chunk for chunk in _chunks(path)) and not _keeps(path, doubled):
        return backslashed if _keeps(path, backslashed) else doubled  # as MySQL writes
    return doubled


def _keeps(path: Path, dialect: CsvDialect) -> bool:
    """Whether all the file is quoted so. Two stray quotes pass for a pair, but enclose rows."""
    cells = (
        cell for _, row in _records(path, dialect, strict=True) for cell in row if "\n" in cell
    )
    try:
        return not any(dialect.delimiter in cell or "\x1f" in cell for cell in cells)
    except InputError:
        return False


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as text:
        yield from iter(lambda: text.read(1 << 20) + text.readline(limits.LINE_BYTES), b"")
