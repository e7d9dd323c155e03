"""A reader for each container, chosen by the file's content."""

import shutil
from dataclasses import replace

from charset_normalizer import from_bytes

from recsys.errors import InputError
from recsys.importing.readers.archives import head
from recsys.importing.readers.delimited import read_delimited
from recsys.importing.readers.json_records import is_json, read_json
from recsys.importing.readers.music_libraries import is_markup, read_library
from recsys.importing.readers.typed_tables import read_parquet
from recsys.importing.readers.workbooks import read_workbook
from recsys.importing.workspace import File, RawTable, Workspace

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: nearly any bytes are Windows-1252


def read_file(work: Workspace, file: File) -> RawTable | None:
    start = head(file.path, 16)
    if start.startswith(b"PAR1\x15"):
        return read_parquet(work, file)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(work, file)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old or locked workbook. Save it as xlsx or CSV.")
    if start.startswith(b"SQLite format 3"):
        raise InputError("it is a database. Use --url sqlite:///PATH with --query.")
    if start.startswith((b"7z\xbc\xaf", b"Rar!\x1a")):
        raise InputError("it is a 7z or RAR archive. Unpack it, and import its files.")
    text = _as_utf8(work, file)
    if is_markup(text):
        return read_library(work, text)
    return read_json(work, text) if is_json(text) else read_delimited(work, text)


def _as_utf8(work: Workspace, file: File) -> File:
    """A copy in UTF-8, with plain line ends."""
    encoding, copy = work.options.encoding or _encoding(work, file), work.new_file()
    try:
        with (
            file.path.open(encoding=encoding) as text,
            copy.open("w", encoding="utf-8", newline="") as out,
        ):
            out.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, out, 1 << 20)
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"it is cut off, or not {encoding} text throughout ({getattr(error, 'reason', error)})."
            " Save it as UTF-8, or name the encoding that it was written in with --encoding."
        ) from None
    return replace(file, path=copy)


def _encoding(work: Workspace, file: File) -> str:
    with file.path.open("rb") as content:
        sample = content.read(1 << 22) + content.readline(1 << 22)
        sample = sample[: len(sample) // 2 * 2] if content.read(1) else sample  # whole characters
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    possible = [name for match in matches for name in match.could_be_from_charset]
    if not possible:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. Name its --encoding.")
    encoding = min(possible, key=_ENCODINGS.index)
    if encoding == "cp1252":
        work.notes.append(f"{file.name} is read as Windows-1252; --encoding names another.")
    return encoding
