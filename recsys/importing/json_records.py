"""Reads a JSON array of objects, or JSON Lines."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

import duckdb

from recsys.errors import InputError
from recsys.importing import limits
from recsys.importing.source import File, Source, Workspace
from recsys.importing.typed_tables import layout_of
from recsys.warehouse.database import literal, run_named

_ARRAY = re.compile(r'\s*\[\s*(\{\s*["}]|\]\s*$|\[\s*[\["\d{])')
_OBJECT = re.compile(r'\s*\{\s*("[^\n]*"\s*:|\}\s*(\n|$))')
_OBJECT_PER_LINE = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")


def is_json(file: File) -> bool:
    start = _start(file.path)
    return bool(_ARRAY.match(start) or _OBJECT.match(start))


def read_json(work: Workspace, file: File) -> Source | None:
    """None if there are no records, as in the export of a month without plays."""
    start = _start(file.path)
    has_lines = bool(_OBJECT_PER_LINE.match(start))
    form = "newline_delimited" if has_lines else "array" if _ARRAY.match(start) else "unstructured"
    if form == "array" and not _end(file.path).rstrip().endswith(b"]"):
        raise InputError("it is cut off: its array is never closed. Export it again.")
    records = work.new_name()
    arguments = {
        "path": str(file.path),
        "form": form,
        "has_lines": has_lines,
        "largest": limits.JSON_RECORD_BYTES,
    }
    try:
        run_named(work.db, "import/json_records", arguments, records=records)
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" in str(error):
            raise InputError(
                f"a record is cut off or over the limit of {limits.JSON_RECORD_BYTES:,} bytes. "
                "Export it as an array of rows, or as JSON Lines."
            ) from None
        cause = str(error).partition("\n")[0].rpartition('", ')[2].strip(" .")
        raise InputError(f"it is cut off or not valid JSON ({cause}). Export it again.") from None
    _check_depth(work, records)
    run_named(work.db, "import/json_unwrap", records=records)
    if not work.db.execute(f"FROM {records} LIMIT 1").fetchall():
        return None
    keys = [key for (key,) in run_named(work.db, "import/json_keys", records=records).fetchall()]
    if not keys:
        raise InputError('its rows are not objects. Write each as {"user_id": …, …}.')
    pointers = [literal(_pointer(key)) for key in keys]
    cells = [f"nullif(json ->> {p}, '') AS c{column}" for column, p in enumerate(pointers)]
    query = f"SELECT {', '.join(cells)}, json FROM {records}"
    layout = layout_of(work, [".".join(key) for key in keys], query)
    used = [p for column, p in enumerate(pointers) if f"c{column}" in layout.cells.values()]
    is_nested = " OR ".join(f"json_type(json, {p}) IN ('OBJECT', 'ARRAY')" for p in used)
    fault = f"""CASE
        WHEN json IS NULL THEN 'not valid JSON; is the file cut off?'
        WHEN {is_nested} THEN 'a list or an object stands where one value should' END"""
    if has_lines:
        return Source(file.name, query, layout, "line", partial(_lines, file.path), fault=fault)
    return Source(file.name, query, layout, "record", fault=fault)


def _start(path: Path) -> str:
    with path.open(encoding="utf-8") as text:
        return text.read(1 << 17)


def _end(path: Path) -> bytes:
    with path.open("rb") as content:
        content.seek(max(0, path.stat().st_size - 4096))
        return content.read()


def _pointer(key: Sequence[str]) -> str:
    return "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in key)


def _check_depth(work: Workspace, records: str) -> None:
    found = run_named(work.db, "import/json_brackets", [limits.JSON_DEPTH], records=records)
    while row := found.fetchone():
        if max(accumulate(1 if b in "[{" else -1 for b in row[0]), default=0) > limits.JSON_DEPTH:
            raise InputError(f"it nests deeper than the limit of {limits.JSON_DEPTH}. Flatten it.")


def _lines(path: Path, positions: Sequence[int]) -> list[int]:
    wanted = set(positions)
    with path.open("rb") as text:
        filled = (number for number, line in enumerate(text, start=1) if line.strip())
        return [number for position, number in enumerate(filled) if position in wanted]
