"""Checks and types a source's rows, into a private Parquet file with a verdict on each."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from recsys.bundled_files import named_sql
from recsys.data.inputs.musicbrainz import HAS_SPECIAL_PURPOSE_ID
from recsys.errors import InputError
from recsys.importing import limits, tables
from recsys.importing.exports import NO_ARTIST
from recsys.importing.workspace import BadRow, Layout, RawTable, Workspace
from recsys.warehouse.database import Connection, literal, run_named, scalar

MENTION = ("artist_id", "artist_mbid", "artist_name", "artist_credit", "artist")
"""The columns by which a row may give its artist."""

_TYPES = {
    **dict.fromkeys(("number", "rating", "weight", "duration", "milliseconds"), "DOUBLE"),
    **{"minutes": "DOUBLE", "rank": "BIGINT", "optional_rank": "BIGINT"},
    **{"count": "BIGINT", "track": "BIGINT", "time": "TIMESTAMP", "debut": "TIMESTAMP"},
    "tags": "VARCHAR[]",
}
# By kind of column, the variable that tells which of two readings of a cell is meant.
_DOUBTS = dict.fromkeys(("count", "number", "rating", "weight"), "decimal_mark")
_DOUBTS |= dict.fromkeys(("time", "debut"), "date_order")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z")
_DATES = {
    "day_first": ("%d %m %y", "%d %m %Y"),
    "month_first": ("%m %d %y", "%m %d %Y"),
    "unmistakable": (
        *("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
        *("%a %d %b %Y", "%A %B %d %Y", "%Y %m %d"),
    ),
}


@dataclass(frozen=True)
class Staged:
    source: RawTable
    rows: str
    """SQL for all the staged rows."""
    valid: int
    left_out: Counter[str]
    faulty: int
    unsplit: list[BadRow]

    @property
    def rejected(self) -> int:
        return self.faulty + len(self.unsplit)

    @property
    def may_have_skips(self) -> bool:
        """Whether it says how long each play lasted."""
        return any(name.endswith("_played") for name in self.source.layout.cells)

    def select(self, number: int, with_skips: bool = False) -> str:
        """SQL for the valid rows, with every column of their table. `row_order` orders them."""
        layout = self.source.layout
        cells = {c.name: _TYPES.get(c.kind, "VARCHAR") for c in layout.table.columns}
        cells = dict.fromkeys(("user_id", "friend_id", *MENTION, "carried"), "VARCHAR") | cells
        given = {name: name for name in (*layout.cells, *self.source.passed_on)}
        if layout.table is tables.ARTISTS and "name" in given:
            given["artist_name"] = "name"
        if layout.table is tables.ARTISTS:
            cells["tag_weights"] = "DOUBLE[]"
        if "tags" in given:
            given["tags"] = "list_transform(tags, lambda t: t.tag)"
            given["tag_weights"] = "list_transform(tags, lambda t: t.weight)"
        if layout.has_details and "played_at" in given:
            # Services date a play of unknown time to the start of 1970.
            given["played_at"] = "if(played_at >= '1971-01-01', played_at, NULL)"
        listed = [f"{given.get(name, 'NULL')}::{kind} AS {name}" for name, kind in cells.items()]
        is_skip = "false"
        if with_skips and self.left_out[tables.SKIPS]:
            is_skip = f"verdict IS NOT DISTINCT FROM '{tables.SKIPS}'"
        return f"""
            SELECT {", ".join(listed)}, {is_skip} AS is_skip, {number} AS source,
                {number << 40}::BIGINT + file_row_number AS row_order
                {", variant" * (layout.table is tables.PLAYS)}
            FROM {self.rows} WHERE verdict IS NULL OR {is_skip}"""

    def bad_rows(self, db: Connection, most: int | None = None) -> list[BadRow]:
        found = run_named(db, "import/bad_rows", [most], rows=self.rows).fetchall()
        numbers = self.source.numbers([position for position, *_ in found]) if found else []
        bad = [BadRow(n, cause, text) for n, (_, cause, text) in zip(numbers, found, strict=True)]
        return sorted(bad + self.unsplit)[:most]


def define_macros(db: Connection) -> None:
    for name, dates in _DATES.items():
        formats = [date + clock for date, clock in product(dates, _CLOCKS)]
        db.execute(f"CREATE MACRO {name}_formats() AS {formats}")
    db.execute("".join(map(named_sql, ["rules/placeholder", "import/parsing", "import/kinds"])))


def stage(work: Workspace, source: RawTable) -> Staged:
    """A value that can be read two ways is decided by the others in its column, or refused."""
    layout, options, path = source.layout, work.options, work.new_file()
    accounts = f"SELECT count(DISTINCT {layout.account}) FROM ({source.query})"
    if layout.account and (users := scalar(work.db, accounts)) > 1:
        raise InputError(f"it holds the plays of {users} users. Leave --user out.")
    variables: dict[str, object] = {
        "decimal_mark": "point" if source.has_typed_number else options.decimal,
        "date_order": options.date_order,
        "scale": options.rating_scale and list(options.rating_scale),
        "day_zero": source.day_zero,
        "by_position": layout.by_position,
        "is_export": bool(layout.export and not layout.export.is_workbook),
        "zone": options.timezone,
        "epochs_are_local": layout.clock == "local",
        "is_hand_made": source.blank != "false",
        "longest": limits.FIELD_CHARACTERS,
    }
    staged = _check(work, source, path, variables)
    if inferred := _infer_notation(work, staged, variables):
        staged = _check(work, source, path, variables := variables | inferred)
    if "rating" in layout.cells and not options.rating_scale:
        for (top,) in run_named(work.db, "import/rating_scale", rows=staged.rows).fetchall():
            staged = _check(work, source, path, variables | {"scale": [0, top]})
    _check_artists_are_named(work, staged)
    _note_time_zone(work, source)
    if layout.ignored:
        work.notes.append(f"{source.name}: ignored {', '.join(layout.ignored[:20])}.")
    if cell := layout.cells.get("debuted_at"):
        unread = f"FROM ({source.query}) WHERE read_debut({cell}) IS NULL AND {cell} NOT NULL"
        [(count, first)] = work.db.sql(f"SELECT count(*), min(shown({cell})) {unread}").fetchall()
        work.notes += [f"{source.name}: ignored {count:,} debuts such as {first}."] * bool(count)
    return staged


def _check_artists_are_named(work: Workspace, staged: Staged) -> None:
    """Some versions of an export have no column for the artist, or one that is nearly empty."""
    layout, unnamed = staged.source.layout, staged.left_out[NO_ARTIST]
    if not (layout.export and (advice := layout.export.without_artists)):
        return
    if "artist_name" not in layout.cells or (unnamed and not staged.valid):
        raise InputError(f"this export has no artist column, or only an empty one. {advice}")
    if unnamed > staged.valid:
        work.notes.append(f"{staged.source.name} names no artist for most plays. {advice}")


def _note_time_zone(work: Workspace, source: RawTable) -> None:
    layout, zone = source.layout, work.options.timezone
    if layout.clock == "local" and not zone:
        work.notes.append(
            f"{source.name} has no time zone, so its times are taken as UTC. If the player kept "
            "local time, a scrobbled copy of a play counts again; --timezone names its zone."
        )
    if layout.clock == "utc" and zone:
        work.notes.append(f"{source.name} is in UTC, so --timezone does not apply to it.")
    for name in _local_times(work, layout):
        cells = f"SELECT {layout.cells[name]} AS text FROM ({source.query})"
        for count, first in run_named(work.db, "import/clock_changes", cells=cells).fetchall():
            work.notes.append(
                f"{source.name}: the clocks of {zone} skipped or repeated {count:,} of its times, "
                f"such as {first}. Each is read as the later of the two times that it could be."
            )


def _local_times(work: Workspace, layout: Layout) -> list[str]:
    """The columns that `--timezone` applies to."""
    if not work.options.timezone or layout.clock == "utc":
        return []
    return [c.name for c in layout.table.columns if c.kind == "time" and c.name in layout.cells]


def _check(work: Workspace, source: RawTable, path: Path, variables: dict[str, object]) -> Staged:
    layout, table = source.layout, source.layout.table
    for name, value in variables.items():
        work.db.execute(f"SET VARIABLE {name} = ?", [value])
    kinds = {column.name: column.kind for column in table.columns if column.name in layout.cells}
    kinds |= dict.fromkeys(_local_times(work, layout), "local_time")
    faults, left_out = [table.fault], dict(table.leave_out)
    ways = [name for name in (*MENTION, "name") if name in kinds]
    needs_id = ways == ["artist_id"] or (table is tables.ARTISTS and "artist_id" in kinds)
    if ways and not needs_id and table not in (tables.USERS, tables.GROUP_BLOCKS):
        kinds |= {"artist_id": "optional_id"} if "artist_id" in kinds else {}
        given = ", ".join(f"nullif(trim({name}), '')" for name in ways)
        faults.append(f"CASE WHEN coalesce({given}) IS NULL THEN 'the artist is empty' END")
    if "artist_mbid" in kinds:
        others = ", ".join(["NULL", *(name for name in ways if name != "artist_mbid")])
        is_nobody = f"coalesce({others}) IS NULL AND {HAS_SPECIAL_PURPOSE_ID}"
        left_out = {"rows with only a special-purpose MusicBrainz id": is_nobody} | left_out
    passed_on = dict(source.passed_on)
    if table is tables.PLAYS:  # what tells apart two plays of one artist at one time
        told = ("track", "ms_played")[: 1 + layout.stamps_end]
        cells = [*(layout.cells[c] for c in told if c in kinds), *(source.row_identity or ())]
        passed_on["variant"] = f"hash({', '.join(cells)})" if cells else "NULL::UBIGINT"
    run_named(
        work.db,
        "import/check_rows",
        texts=", ".join(f"({layout.cells[name]})::VARCHAR AS {name}_text" for name in kinds),
        passed_on="".join(f"{sql} AS {name}, " for name, sql in passed_on.items()),
        blank=source.blank,
        format_fault=source.fault,
        unwanted=_first_reason(layout.leave_out),
        source=source.query,
        typed=", ".join(
            f"read_{kinds[c.name]}({c.name}_text) AS {c.name}"
            if c.name in kinds
            else f"NULL::{_TYPES.get(c.kind, 'VARCHAR')} AS {c.name}"
            for c in table.columns
        ),
        faults=", ".join([f"{k}_fault('{n}', {n}_text, {n})" for n, k in kinds.items()] + faults),
        kept=", ".join([*kinds, *passed_on]),
        row=", ".join(f"'{name}', {name}_text" for name in kinds if name != "track"),
        left_out=_first_reason(left_out),
        path=literal(path),
    )
    rows = f"read_parquet({literal(path)}, file_row_number = true)"
    verdicts = f"SELECT split_part(verdict, chr(10), 1), count(*) FROM {rows} GROUP BY 1 ORDER BY 1"
    counts = Counter(dict(work.db.execute(verdicts).fetchall()))
    valid, faulty, _ = (counts.pop(verdict, 0) for verdict in (None, "bad", "blank"))
    return Staged(source, rows, valid, counts, faulty, source.unsplit())


def _first_reason(tests: dict[str, str]) -> str:
    cases = " ".join(f"WHEN {test} THEN '{reason}'" for reason, test in tests.items())
    return f"CASE {cases} END" if cases else "NULL::VARCHAR"


def _infer_notation(work: Workspace, staged: Staged, chosen: dict[str, object]) -> dict[str, str]:
    """The decimal mark and order of dates, where some cell needs one and its column shows it."""
    source, inferred = staged.source, {}
    for column in source.layout.table.columns if staged.faulty else ():
        variable, cell = _DOUBTS.get(column.kind), source.layout.cells.get(column.name)
        if not variable or chosen[variable] or not cell:
            continue
        names = {"rows": staged.rows, "variable": variable, "column": column.name}
        for position, cause in run_named(work.db, "import/first_doubt", **names).fetchall():
            cells = f"SELECT DISTINCT {cell} AS text FROM ({source.query})"
            names = {"cells": cells, "usual": "," if column.kind == "count" else "."}
            [(inferred[variable],)] = run_named(work.db, f"import/{variable}", **names).fetchall()
            if not inferred[variable]:
                raise InputError(f"{source.unit} {source.numbers([position])[0]}: {cause}")
    return inferred
