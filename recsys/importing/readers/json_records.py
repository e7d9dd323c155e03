"""Reads JSON: an array of objects, one object per line, or objects that wrap lists of them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import duckdb

from recsys.errors import InputError
from recsys.importing import columns, limits
from recsys.importing.exports import OWNERS, WRAPPERS
from recsys.importing.headers import known_headings
from recsys.importing.readers.archives import head
from recsys.importing.readers.typed_tables import sample_of
from recsys.importing.tables import ARTISTS, plain
from recsys.importing.workspace import File, RawTable, Workspace
from recsys.warehouse.database import literal, run_named, scalar

_ARRAY = re.compile(rb'\s*\[\s*(\{\s*["}]|\]\s*$|\[\s*[\["\d{])')
_OBJECT = re.compile(rb'\s*\{\s*("[^\n]*"\s*:|\}\s*(\n|$))')
_OBJECT_PER_LINE = re.compile(rb"\s*\{[^\n]*\}[ \t]*\n\s*\{")
_TAGS = {h for c in ARTISTS.columns if c.name == "tags" for group in c.groups for h in group}

Keys = tuple[str, ...]
"""The way to a value: a key at each level, or "0" for the first of a list."""


def is_json(file: File) -> bool:
    start = head(file.path, 1 << 17)
    return bool(_ARRAY.match(start) or _OBJECT.match(start))


def read_json(work: Workspace, file: File) -> RawTable | None:
    """None if there are no records, as in the export of a month without plays."""
    records, has_lines = _load(work, file)
    has_lines &= not _unwrap(work, records)
    if not scalar(work.db, f"SELECT count(*) FROM {records}"):
        return None
    if scalar(work.db, f"SELECT max(strlen(json)) > {limits.JSON_RECORD_BYTES} FROM {records}"):
        raise InputError(f"a record is over the limit of {limits.JSON_RECORD_BYTES:,} bytes.")
    paths = _paths(work, records)
    if not paths:
        raise InputError('its rows are not objects. Write each as {"user_id": …, …}.')
    headings = [".".join(path) for path in paths]

    def query(wanted: Sequence[int]) -> str:
        cells = [f"nullif(found[{n + 1}], '') AS c{column}" for n, column in enumerate(wanted)]
        found = f"json_extract_string(json, [{', '.join(_pointer(paths[c]) for c in wanted)}])"
        return f"SELECT {', '.join(cells)}, * FROM (SELECT *, {found} AS found FROM {records})"

    if export := columns.export_with(work, headings):
        # Its optional keys may first appear after the records that were sampled.
        known = set(map(plain, headings))
        absent = [
            heading for heading in export.headings if "." in heading and plain(heading) not in known
        ]
        headings += absent
        paths += [tuple(heading.split(".")) for heading in absent]
    has_owner = scalar(work.db, f"SELECT count(owner) FROM {records}")
    owner = "owner" if has_owner else literal(file.owner) if file.owner else ""
    sample = [] if export else sample_of(work, query(range(len(paths))))
    layout = columns.by_heading(work, headings, sample, owner)
    sql = str([layout.cells, layout.leave_out, layout.account])
    used = [column for column in range(len(paths)) if re.search(rf"\bc{column}\b", sql)]
    single = {cell for name, cell in layout.cells.items() if name not in ("tags", "track")}
    is_nested = " OR ".join(
        f"if(c{c} ^@ '[' OR c{c} ^@ '{{', text_at(json, {_pointer(paths[c])}) IS NULL, false)"
        for c in used
        if f"c{c}" in single
    )
    fault = f"""CASE
        WHEN json IS NULL THEN 'not valid JSON; is the file cut off?'
        WHEN {is_nested or "false"} THEN 'a list or an object stands where one value should' END"""
    source = RawTable(file.name, query(used), layout, "record", fault=fault)
    return replace(source, unit="line", numbers=partial(_lines, file.path)) if has_lines else source


def _load(work: Workspace, file: File) -> tuple[str, bool]:
    """A new table of the outermost records, and whether each was on a line of its own."""
    start, size, records = head(file.path, 1 << 17), file.path.stat().st_size, work.new_name()
    has_lines = bool(_OBJECT_PER_LINE.match(start))
    form = "newline_delimited" if has_lines else "array" if _ARRAY.match(start) else "unstructured"
    with file.path.open("rb") as content:
        content.seek(max(0, size - 4096))
        if form == "array" and not content.read().rstrip().endswith(b"]"):
            raise InputError("it is cut off: its array is never closed. Export it again.")
    largest = limits.JSON_RECORD_BYTES
    if form == "unstructured":
        largest = max(largest, min(size + 1, limits.DOCUMENT_BYTES))
    try:
        arguments = [str(file.path), form, has_lines, largest]
        run_named(work.db, "import/json_records", arguments, records=records)
    except duckdb.InvalidInputException as error:
        cause = str(error).partition("\n")[0].replace(str(file.path), file.name)
        raise InputError(
            f"it is cut off, not valid JSON, or has a record over the limit of {largest:,} bytes "
            f"({cause}). Export it again."
        ) from None
    found = run_named(work.db, "import/json_brackets", [limits.JSON_DEPTH], records=records)
    while row := found.fetchone():
        if max(accumulate(1 if b in "[{" else -1 for b in row[0]), default=0) > limits.JSON_DEPTH:
            raise InputError(f"it nests deeper than the limit of {limits.JSON_DEPTH}. Flatten it.")
    return records, has_lines


def _unwrap(work: Workspace, records: str) -> bool:
    """Replace pages, or one object around one list of objects, by the rows in them."""
    first = json.loads(scalar(work.db, f"SELECT json(json) FROM {records} LIMIT 1") or "null")
    inside = list(_inside(first, ()))
    headings = [".".join(path) for path in inside]
    if columns.export_with(work, headings):
        return False
    is_alone = scalar(work.db, f"SELECT count(*) = 1 FROM {records}")
    wrappers = [tuple(w.split(".")) for w in WRAPPERS if columns.exports_for(work)]
    lists = [path for path in wrappers if _is_page(first, path)]
    if isinstance(first, list):
        lists = [()] if first and isinstance(first[0], dict) else []
    elif not lists and is_alone and known_headings(work, headings) < 2:
        lists = list({path[:1] for path in inside if path[1:2] == ("0",) and path[2:]})
    if len(lists) == 1:
        owners = ", ".join(f"text_at(json, {_pointer(owner.split('.'))})" for owner in OWNERS)
        names = {"records": records, "rows": _pointer(lists[0]), "owners": owners}
        run_named(work.db, "import/json_unwrap", **names)
    return len(lists) == 1


def _is_page(value: Any, path: Sequence[str]) -> bool:
    """Whether rows lie there. Last.fm writes a page's only row without a list around it."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, dict):
        return "date" in value or ("artist" in value and "@attr" in value)
    return isinstance(value, list)


def _paths(work: Workspace, records: str) -> list[Keys]:
    """Every record's own keys, and the keys further down in the first records."""
    valid, outer = f"FROM {records} WHERE json NOT NULL", dict[Keys, None]()
    found = work.db.execute(f"SELECT json_keys(json) {valid} GROUP BY 1 ORDER BY min(rowid)")
    while rows := found.fetchmany(100):
        outer |= dict.fromkeys((key,) for (keys,) in rows for key in keys)
        limits.check_columns(len(outer))
    # `json` drops trailing commas, which DuckDB accepts and Python does not.
    first = work.db.execute(f"SELECT json(json) {valid} LIMIT 200").fetchall()
    inner = dict.fromkeys(path for (text,) in first for path in _inside(json.loads(text), ()))
    if work.table.has("tags"):  # an object of tags and their weights is one cell
        chosen = str(work.options.columns.get("tags"))
        inner = {p: None for p in inner if plain(p[0]) not in _TAGS or ".".join(p) == chosen}
    objects = {path[:1] for path in inner if len(path) > 1 and path[1] != "0"}
    return [path for path in outer | inner if outer and path not in objects][: 2 * limits.COLUMNS]


def _inside(value: Any, path: Keys) -> Iterator[Keys]:
    members = {"0": value[0]} if isinstance(value, list) and value else value
    for key, member in members.items() if isinstance(members, dict) else ():
        if not isinstance(member, dict):
            yield (*path, key)
        yield from _inside(member, (*path, key))


def _pointer(path: Sequence[str]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path) or "$")


def _lines(path: Path, positions: Sequence[int]) -> list[int]:
    wanted = set(positions)
    with path.open("rb") as text:
        filled = (number for number, line in enumerate(text, start=1) if line.strip())
        return [number for position, number in enumerate(filled) if position in wanted]
