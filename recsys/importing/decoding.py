"""Rewrites a text file as UTF-8 with plain line ends."""

import shutil

from charset_normalizer import from_bytes

from recsys.errors import InputError
from recsys.importing.source import File, Workspace

# In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 1 << 22


def as_utf8(work: Workspace, file: File) -> File:
    encoding = work.options.encoding or _encoding(work, file)
    copy = File(file.name, work.new_file())
    try:
        with (
            file.path.open(encoding=encoding) as text,
            copy.path.open("w", encoding="utf-8", newline="") as written,
        ):
            written.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, written, 1 << 20)
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise InputError(
            f"it is cut off, or not {encoding} text throughout ({getattr(error, 'reason', error)})."
            " Name its encoding, such as --encoding cp1252, or save it as UTF-8."
        ) from None
    return copy


def _encoding(work: Workspace, file: File) -> str:
    with file.path.open("rb") as content:
        sample = content.read(_SAMPLE_BYTES) + content.readline(_SAMPLE_BYTES)
        if content.read(1):
            sample = sample[: len(sample) // 2 * 2]  # whole characters, in UTF-16 too
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in possible), None)
    if encoding is None:
        raise InputError(
            "it is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding, "
            "or save it as CSV, xlsx, Parquet or JSON."
        )
    if encoding == "cp1252":
        work.notes.append(f"{file.name} is read as Windows-1252; --encoding names another.")
    return encoding
