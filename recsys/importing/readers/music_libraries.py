"""Reads the library of iTunes or Apple Music, which is a property list in XML."""

import plistlib
import re
from datetime import datetime
from typing import Any
from xml.parsers.expat import ExpatError

import pyarrow as pa

from recsys.errors import InputError
from recsys.importing import columns, limits
from recsys.importing.exports import APPLE_LIBRARY
from recsys.importing.readers.archives import head
from recsys.importing.readers.typed_tables import read_frame
from recsys.importing.workspace import File, RawTable, Workspace

_MARKUP = re.compile(rb"\s*<(\?xml\s|!DOCTYPE\s|(plist|html)[\s>])", re.IGNORECASE)
_NOT_A_LIBRARY = (
    "it is XML or HTML, but not the library of iTunes or Apple Music. Export it as CSV or JSON."
)


def is_markup(file: File) -> bool:
    return bool(_MARKUP.match(head(file.path, 1024)))


def read_library(work: Workspace, file: File) -> RawTable | None:
    """None if the library has no tracks."""
    tracks = _tracks(file)
    if APPLE_LIBRARY not in columns.exports_for(work):
        raise InputError("a music library has play counts. Import it as `listens`.")
    if not tracks:
        return None
    cells = {
        key: pa.array([_text(track.get(key)) for track in tracks], pa.string())
        for key in dict.fromkeys([*APPLE_LIBRARY.signature, *APPLE_LIBRARY.headings])
    }
    rows = read_frame(work, pa.table(cells))
    return RawTable(file.name, rows.query, rows.layout, "track")


def _tracks(file: File) -> list[dict[str, Any]]:
    if file.path.stat().st_size > limits.DOCUMENT_BYTES:
        raise InputError(f"it is over the limit of {limits.DOCUMENT_BYTES:,} bytes for XML.")
    # The file is UTF-8 by now, whatever its declaration says.
    content = re.sub(rb"\A\s*<\?xml[^>]*>", b"", file.path.read_bytes())
    if b"<plist" not in content:
        raise InputError(_NOT_A_LIBRARY)
    try:
        # plistlib refuses to declare entities, so none can expand or read another file.
        library = plistlib.loads(content, fmt=plistlib.FMT_XML)
    except (ExpatError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"the library is cut off or damaged ({error}). Export it again.") from None
    tracks = library.get("Tracks") if isinstance(library, dict) else None
    if not isinstance(tracks, dict) or not all(isinstance(t, dict) for t in tracks.values()):
        raise InputError(_NOT_A_LIBRARY)
    return list(tracks.values())


def _text(value: object) -> str | None:
    if isinstance(value, dict | list | bytes):
        raise InputError("a track has a list or data where one value should be. Export it again.")
    if isinstance(value, datetime):
        return f"{value.isoformat()}Z"
    return None if value is None else str(value).strip()
