"""Reads and saves how far a source has been fetched."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from recsys.config.connections import FORGET, Source
from recsys.errors import ConfigError
from recsys.importing.tables import TABLES
from recsys.sources.files import LoadedFile
from recsys.sources.kinds import added_column, table_of
from recsys.sources.ranges import Range
from recsys.warehouse.database import Connection

_TABLES = "fetched_sources", "fetched_ranges", "fetched_files"


def digest(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()


class Definition(NamedTuple):
    """The settings that a source's progress depends on."""

    table_name: str
    since_column: str
    selection_digest: str
    key_columns: str | None
    settings_digest: str | None
    """None if the source was last fetched by a version that kept no ledgers."""

    @staticmethod
    def of(source: Source) -> "Definition":
        return Definition(
            source.table,
            source.since_column,
            digest(source.query or source.files),
            json.dumps(source.key) if source.key else None,
            digest(json.dumps([source.mode, source.options], sort_keys=True, default=str)),
        )

    @property
    def identity(self) -> list[str]:
        """The columns that a ledger's `row_key` is made of."""
        since = [self.since_column] if self.since_column else []
        return json.loads(self.key_columns) if self.key_columns else since

    def has_table_of(self, other: "Definition") -> bool:
        """A table may go by a short name."""
        mine, theirs = self.table_name, other.table_name
        return TABLES.get(mine, mine) == TABLES.get(theirs, theirs)


@dataclass(frozen=True)
class Progress:
    """What a fetch leaves for the next one."""

    definition: Definition | None = None
    """None before the first fetch."""
    types_digest: str | None = None
    duration_column: str | None = None
    """Which column of `plays` its durations are read as, and so their unit."""
    range_width: int | None = None
    """None if the next fetch must read every row."""
    bad_rows: int = 0
    ranges: dict[int, Range] = field(default_factory=dict)
    files: list[LoadedFile] = field(default_factory=list)


@dataclass(frozen=True)
class History:
    """What the warehouse knows that bears on a source's fetch."""

    stored_as: str | None = None
    """The name that `progress` was saved under, if any."""
    progress: Progress = field(default_factory=Progress)
    retired: dict[str, Progress] = field(default_factory=dict)
    """For a new source: those of its table that the settings no longer have. It may be one."""


def read_history(db: Connection, name: str, sources: dict[str, Source], restart: bool) -> History:
    source, wanted = sources[name], Definition.of(sources[name])
    found = db.sql(f"SELECT source, {', '.join(Definition._fields)} FROM fetched_sources")
    stored = {row[0]: Definition(*row[1:]) for row in sorted(found.fetchall(), key=str)}
    stored = {old: known for old, known in stored.items() if known.has_table_of(wanted)}
    retired = [old for old in stored if old not in sources]
    renamed = [old for old in retired if stored[old].selection_digest == wanted.selection_digest]
    twins = [other for other in sources if Definition.of(sources[other])[:3] == wanted[:3]]
    stored_as = renamed[0] if renamed and name not in stored and twins == [name] else name
    if source.table == FORGET and stored_as not in stored:
        return History()
    if stored_as not in stored:
        return History(retired={old: _read_progress(db, old, stored[old]) for old in retired})
    before = stored[stored_as]
    if added_column(source, table_of(source)) and source.query and not (source.key or restart):
        _refuse_other_identity(name, before, wanted)
    return History(stored_as, _read_progress(db, stored_as, before))


def _refuse_other_identity(name: str, before: Definition, wanted: Definition) -> None:
    if before.identity != wanted.identity:
        raise ConfigError(
            f"its rows were told apart by {', '.join(before.identity) or 'their values'}, and by "
            f"another since_column its counts could be added twice. Change it back, or run "
            f"`recsys fetch {name} --restart` to add all that it selects now."
        )


def _read_progress(db: Connection, name: str, definition: Definition) -> Progress:
    def rows(table: str, columns: str) -> list[tuple[Any, ...]]:
        sql = f"SELECT {columns}, coalesce(bad_rows, 0) FROM {table} WHERE source = ? ORDER BY ALL"
        return db.execute(sql, [name]).fetchall()

    [(types, unit, width, bad)] = rows(
        "fetched_sources", "types_digest, duration_column, range_width"
    )
    ranges = rows("fetched_ranges", "range_digest, row_count, checksum")
    files = rows("fetched_files", "path_digest, size, changed_ns, digest")
    return Progress(
        definition,
        types,
        unit,
        width,
        bad,
        {number: Range(*values) for number, *values in ranges},
        [LoadedFile(*row) for row in files],
    )


def save_progress(db: Connection, name: str, old: History, new: Progress) -> None:
    if (old.stored_as, old.progress) == (name, new) or not new.definition:
        return
    drop_progress(db, name, old.stored_as or name)
    state = new.types_digest, new.duration_column, new.range_width, new.bad_rows
    _insert(db, "fetched_sources", name, [(*new.definition, *state)])
    _insert(db, "fetched_ranges", name, [(n, *values) for n, values in new.ranges.items()])
    _insert(db, "fetched_files", name, new.files)


def drop_progress(db: Connection, *names: str) -> None:
    for table in _TABLES:
        db.execute(f"DELETE FROM {table} WHERE source IN ?", [list(names)])


def _insert(db: Connection, table: str, name: str, rows: Sequence[tuple[Any, ...]]) -> None:
    if rows:
        columns = {str(place): list(cells) for place, cells in enumerate(zip(*rows, strict=True))}
        db.register("progress_rows", pa.table(columns))
        db.execute(f"INSERT INTO {table} SELECT ?, * FROM progress_rows", [name])
