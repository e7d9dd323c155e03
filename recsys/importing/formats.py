"""Picks each file's reader by its content. A new format is one function, listed here."""

from collections.abc import Callable

from recsys.errors import InputError
from recsys.importing.decoding import as_utf8
from recsys.importing.delimited import read_delimited
from recsys.importing.json_records import is_json, read_json
from recsys.importing.source import File, Source, Workspace
from recsys.importing.typed_tables import read_parquet
from recsys.importing.unpacking import head
from recsys.importing.workbooks import read_workbook

Reader = Callable[[Workspace, File], Source | None]


def _read_text(work: Workspace, file: File) -> Source | None:
    text = as_utf8(work, file)
    return read_json(work, text) if is_json(text) else read_delimited(work, text)


def _refuse(remedy: str) -> Reader:
    def refuse(work: Workspace, file: File) -> None:
        raise InputError(remedy)

    return refuse


# By the bytes that a file starts with; the first match wins.
READERS: list[tuple[bytes, Reader]] = [
    (b"PAR1\x15", read_parquet),
    (b"PK\x03\x04", read_workbook),
    (b"\xd0\xcf\x11\xe0", _refuse("it is an old or locked workbook. Save it as xlsx or CSV.")),
    (b"SQLite format 3", _refuse("it is a database. Use --url sqlite:///PATH with --query.")),
    (b"", _read_text),
]


def read_file(work: Workspace, file: File) -> Source | None:
    start = head(file)
    reader = next(reader for magic, reader in READERS if start.startswith(magic))
    return reader(work, file)
