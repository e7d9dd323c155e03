"""Reads delimited text. DuckDB parses it; Python's reader looks at its start and counts lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from clevercsv import Detector

from recsys.errors import InputError
from recsys.importing import limits
from recsys.importing.headers import Start, find_start
from recsys.importing.source import BadRow, File, Source, Workspace
from recsys.warehouse.database import literal

_SAMPLE_ROWS = 200
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_STAND_IN = "\x1f"  # for a delimiter of several characters, which only DuckDB can split on


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True

    @property
    def letter(self) -> str:
        return self.delimiter if len(self.delimiter) == 1 else _STAND_IN


def read_delimited(work: Workspace, file: File) -> Source:
    delimiter = work.options.delimiter or _delimiter(work, file.path)
    dialect = Dialect(_DELIMITER_NAMES.get(delimiter, delimiter))
    if len(dialect.delimiter.encode()) > 4:
        raise InputError(f"--delimiter takes a character or two, tab or space, not {delimiter!r}.")
    if work.options.quotes:
        dialect = replace(dialect, quoted=work.options.quotes == "csv")
    elif not _has_quotes(file.path):
        dialect = replace(dialect, quoted=False)
    elif dialect.delimiter not in ",; ":
        dialect = replace(dialect, quoted=_is_well_quoted(file.path, dialect))
    if dialect == Dialect(" ", quoted=False):
        file = _single_spaced(work, file)
    return read_dialect(work, file, dialect)


def read_dialect(work: Workspace, file: File, dialect: Dialect) -> Source:
    records = islice(_records(file.path, dialect), _SAMPLE_ROWS)
    rows = [[cell.strip() for cell in record] for _, record in records]
    if not any(map(any, rows)):
        raise InputError("it is empty. Export it again.")
    start = find_start(work, file.name, rows)
    scan = _Scan(work, file.path, dialect, start)
    cells = [f"c{column}" for column in range(start.width)]
    blank = " AND ".join(f"{cell} IS NULL" for cell in cells)
    if len(start.headings) > 1:  # files joined end to end repeat their header
        headings = zip(cells, start.headings, strict=True)
        blank += " OR " + " AND ".join(f"{c} = {literal(h)}" for c, h in headings if h)
    return Source(file.name, scan.query(), start.layout, "line", scan.lines, scan.unsplit, blank)


class _Scan:
    """DuckDB's reading of one file, and the way back from its rows to the file's lines."""

    def __init__(self, work: Workspace, path: Path, dialect: Dialect, start: Start) -> None:
        self.db, self.name = work.db, work.new_name()
        self.path, self.dialect, self.start = path, dialect, start

    def query(self) -> str:
        names = [f"c{column}" for column in range(self.start.width)]
        cells = ", ".join(f"trimmed({name}) AS {name}" for name in names)
        quote = literal('"' if self.dialect.quoted else "")
        return f"""
            SELECT {cells} FROM read_csv(
                {literal(self.path)}, auto_detect = false, header = false, strict_mode = true,
                columns = {dict.fromkeys(names, "VARCHAR")}, skip = {self.start.skip},
                delim = {literal(self.dialect.delimiter)}, quote = {quote}, escape = {quote},
                new_line = '\\n', max_line_size = {limits.LINE_BYTES}, hive_partitioning = false,
                rejects_table = '{self.name}', rejects_scan = '{self.name}_scans'
            )"""

    def unsplit(self) -> list[BadRow]:
        skipped = self._skipped()
        spacing = " \t\n\xa0" + self.dialect.delimiter
        skipped = {n: found for n, found in skipped.items() if found[1].strip(spacing)}
        lines = self._lines_of(set(skipped)) if skipped else {}
        bad = []
        for number, (kind, text) in skipped.items():
            if kind not in ("MISSING COLUMNS", "TOO MANY COLUMNS"):
                raise _unreadable(lines.get(number, number), is_quote="SIZE" not in kind)
            cause = (
                f"fewer than {self.start.width} fields; is the file cut off?"
                if kind == "MISSING COLUMNS"
                else f"more than {self.start.width} fields; quote text that has the delimiter"
            )
            bad.append(BadRow(lines.get(number, number), cause, text.strip("\n")))
        return bad

    def lines(self, positions: Sequence[int]) -> list[int]:
        skipped = self._skipped()
        lines = (
            line
            for number, (line, record) in enumerate(_records(self.path, self.dialect), start=1)
            if number > self.start.skip
            and number not in skipped
            and (record or self.start.width == 1)
        )
        wanted = set(positions)
        return [line for at, line in enumerate(islice(lines, max(wanted) + 1)) if at in wanted]

    def _skipped(self) -> dict[int, tuple[str, str]]:
        """By record number, which is the line number until a quoted field spans lines."""
        found = self.db.execute(
            f"SELECT line, max(error_type::VARCHAR), min(csv_line) FROM {self.name} "
            "GROUP BY line ORDER BY line"
        )
        return {number: (kind, text) for number, kind, text in found.fetchall()}

    def _lines_of(self, numbers: set[int]) -> dict[int, int]:
        if not self.dialect.quoted:
            return {}
        records = enumerate(islice(_records(self.path, self.dialect), max(numbers)), start=1)
        return {number: line for number, (line, _) in records if number in numbers}


def _records(path: Path, dialect: Dialect, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    with path.open(encoding="utf-8") as text:
        pieces = iter(lambda: text.readline(2 * limits.LINE_BYTES), "")
        reader = csv.reader(
            (piece.replace(dialect.delimiter, dialect.letter) for piece in pieces),
            delimiter=dialect.letter,
            quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
            skipinitialspace=dialect.letter != " ",
            strict=strict,
        )
        line = 1
        try:
            for record in reader:
                yield line, record
                line = reader.line_num + 1
        except csv.Error:
            raise _unreadable(line, is_quote=dialect.quoted) from None


def _unreadable(line: int, is_quote: bool) -> InputError:
    if not is_quote:
        return InputError(f"line {line} is over the limit of {limits.LINE_BYTES:,} bytes.")
    return InputError(
        f"line {line} opens a quote that does not close at the end of its field: the file is cut "
        "off, or the quote is part of the text. If so, give --quotes literal."
    )


def _delimiter(work: Workspace, path: Path) -> str:
    with path.open(encoding="utf-8") as text:
        lines = text.read(1 << 15).split("\n")
    sample = "\n".join([line[:2000] for line in lines if line.strip()][:60])
    if "\0" in sample[:8]:
        raise InputError("it is not plain text. Name its encoding, such as --encoding utf-16-le.")
    # Names are full of spaces. Quotes are masked, since in dumps they are not balanced.
    candidates = [",", "\t", ";", "|", _STAND_IN] + ([] if work.shape.field("name") else [" "])
    sample = re.sub(r"""(?<![^\n,;\t| :])"[^"\n]*"|["'~\\\0]""", "x", sample).replace(
        "::", _STAND_IN
    )
    dialect = Detector().detect(sample or ",", delimiters=candidates, method="consistency")
    if dialect is None:
        raise InputError("cannot tell what separates its fields. Say so with --delimiter.")
    return str(dialect.delimiter or ",").replace(_STAND_IN, "::")


def _has_quotes(path: Path) -> bool:
    with path.open("rb") as file:
        return any(b'"' in chunk for chunk in iter(lambda: file.read(1 << 20), b""))


def _is_well_quoted(path: Path, dialect: Dialect) -> bool:
    """Spreadsheets quote tab-separated text by the CSV rules; in dumps a quote is just a letter.

    Two stray quotes can pass for a pair, but then they enclose whole rows.
    """
    try:
        return not any(
            "\n" in cell and dialect.letter in cell
            for _, record in _records(path, dialect, strict=True)
            for cell in record
        )
    except InputError:
        return False


def _single_spaced(work: Workspace, file: File) -> File:
    """Columns lined up with spaces become columns separated by one."""
    copy = File(file.name, work.new_file())
    with file.path.open("rb") as text, copy.path.open("wb") as written:
        while chunk := text.read(1 << 20) + text.readline():
            written.write(re.sub(b"  +", b" ", chunk).replace(b"\n ", b"\n").lstrip(b" "))
    return copy
