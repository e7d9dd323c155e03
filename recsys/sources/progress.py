"""Reads and saves how far a source has been fetched."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from recsys.config.connections import Source
from recsys.errors import ConfigError
from recsys.sources.files import LoadedFile
from recsys.sources.position import Mark
from recsys.warehouse.database import Connection
from recsys.warehouse.forgotten import forgotten_among


class Definition(NamedTuple):
    """The settings that a source's progress depends on."""

    table_name: str
    since_column: str
    selection_digest: str

    @staticmethod
    def of(source: Source) -> "Definition":
        digest = hashlib.sha256((source.query or source.files).encode()).hexdigest()
        return Definition(source.table, source.since_column, digest)


@dataclass(frozen=True)
class Progress:
    stored_as: str | None = None
    """The name that it was saved under; None if there is nothing to build on."""
    definition: Definition | None = None
    marks: list[Mark] = field(default_factory=list)
    files: list[LoadedFile] = field(default_factory=list)


def adds_counts(source: Source) -> bool:
    return (source.table, source.mode) == ("listens", "add")


def read_progress(db: Connection, name: str, sources: dict[str, Source]) -> Progress:
    wanted = Definition.of(sources[name])
    stored = {row[0]: Definition(*row[1:]) for row in db.sql("FROM fetched_sources").fetchall()}
    renamed = [old for old in sorted(stored) if old not in sources and stored[old] == wanted]
    stored_as = name if name in stored or not renamed else renamed[0]
    definition = stored.get(stored_as)
    if not definition or definition.table_name != wanted.table_name:
        return Progress()
    if definition.since_column != wanted.since_column:
        if adds_counts(sources[name]):
            raise ConfigError(
                f"its since_column was {definition.since_column!r}, and by another its counts "
                f"would be added twice. Change it back, or run `recsys fetch {name} --restart` to "
                "add all that it selects now."
            )
        return Progress()

    def rows(table: str, columns: Sequence[str], order: str) -> list[tuple[Any, ...]]:
        sql = f"SELECT {', '.join(columns)} FROM {table} WHERE source = ? ORDER BY {order}"
        return db.execute(sql, [stored_as]).fetchall()

    marks = rows("fetched_marks", Mark._fields, "rows_below") if definition == wanted else []
    return Progress(
        stored_as,
        definition,
        [Mark(json.loads(since), below, at) for since, below, at in marks],
        [LoadedFile(*row) for row in rows("fetched_files", LoadedFile._fields, "ALL")],
    )


def save_progress(
    db: Connection,
    name: str,
    source: Source,
    old: Progress,
    marks: list[Mark],
    files: list[LoadedFile],
) -> None:
    """Call before the ledger is used: it follows a source that was renamed or starts afresh."""
    definition = Definition.of(source)
    if old == Progress(name, definition, marks, sorted(files)):
        return
    for table in "fetched_sources", "fetched_marks", "fetched_files":
        db.execute(f"DELETE FROM {table} WHERE source IN (?, ?)", [name, old.stored_as])
    if old.stored_as != name:
        db.execute("DELETE FROM fetched_rows WHERE source = ?", [name])
        db.execute("UPDATE fetched_rows SET source = ? WHERE source = ?", [name, old.stored_as])
    _insert(db, "fetched_sources", name, [definition])
    _insert(db, "fetched_files", name, files)
    # Users may be fetched by their id. Such a mark is then erased with its user; the rest suffice.
    user_ids = [str(mark.since) if source.table == "users" else None for mark in marks]
    db.register("marked_ids", pa.table({"id": pa.array(user_ids, pa.string())}))
    forgotten = set(forgotten_among(db, "FROM marked_ids"))
    kept = [
        (json.dumps(mark.since), mark.rows_below, mark.rows_at, user_id)
        for mark, user_id in zip(marks, user_ids, strict=True)
        if user_id not in forgotten
    ]
    _insert(db, "fetched_marks", name, kept)


def _insert(db: Connection, table: str, name: str, rows: Sequence[tuple[Any, ...]]) -> None:
    if rows:
        columns = {str(place): list(cells) for place, cells in enumerate(zip(*rows, strict=True))}
        db.register("new_rows", pa.table(columns))
        db.execute(f"INSERT INTO {table} SELECT ?, * FROM new_rows", [name])
