"""Decides which column is which: as a known export has it, by `--column`, heading or position."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from recsys.errors import InputError
from recsys.importing import tables
from recsys.importing.exports import EXPORTS, HEADING, USER, ServiceExport
from recsys.importing.tables import Table, plain
from recsys.importing.workspace import Layout, Sample, Workspace
from recsys.warehouse.database import literal

NUMBER = re.compile(r"[+-]?[\d.,' ]*\d([eE][+-]?\d+)?")
_ABOUT_A_TRACK = re.compile("track|album|song|title|release|duration|^id$|^$")
_ID_HEADING = re.compile("(id|key|code|number|no|nr|uri|url|ref)$")
_DURATION_COLUMNS = ("ms_played", "seconds_played", "minutes_played")
_MS_IN_A_DAY = 86_400_000
_ARTIST_COLUMNS = {"artist_id", "artist_mbid", "artist_name", "artist"}

Positions = dict[str, int]
"""Where each of the table's columns is, from 0."""


class MissingColumn(InputError):
    """The headings lack a column that the table needs."""


def exports_for(work: Workspace) -> list[ServiceExport]:
    known = EXPORTS if work.table in (tables.LISTENS, tables.PLAYS) else []
    return [export for export in known if work.options.user or not export.only_with_user]


def export_with(work: Workspace, headings: Sequence[str]) -> ServiceExport | None:
    names = set(map(plain, headings))
    for export in [] if "artistid" in names else exports_for(work):  # that is the service's own
        if isinstance(export.signature, tuple) and names >= set(map(plain, export.signature)):
            if work.options.columns and export.leave_out:
                raise InputError("this is a known export, with rules of its own. Drop --column.")
            return None if work.options.columns else export
    return None


def by_export(
    work: Workspace, export: ServiceExport, headings: Sequence[str], owner: str = ""
) -> Layout:
    """`owner` is SQL for the user that the file names outside its rows."""
    if export.table is tables.LISTENS and work.table is tables.PLAYS:
        raise InputError("this export has play counts. Import it as `listens`.")
    found = {plain(heading): f"c{column}" for column, heading in enumerate(headings)}
    found |= {"owner": owner} if owner else {}
    own = {name: f"`{name}`" for name in export.signature if export.table.has(name)}
    columns = (own if isinstance(export.signature, dict) else {}) | {"user_id": USER}

    def filled(sql: str) -> str:
        return HEADING.sub(lambda heading: found.get(plain(heading[1]), "NULL::VARCHAR"), sql)

    cells = {
        name: filled(sql)
        for name, sql in (columns | export.columns).items()
        if any(plain(heading) in found for heading in HEADING.findall(sql))
    }
    account = None
    if work.options.user is not None:
        account, cells["user_id"] = cells.get("user_id"), literal(work.options.user)
    elif "user_id" not in cells:
        raise InputError("this play history names no user. Say whose it is with --user ID.")
    leave_out = {reason: filled(sql) for reason, sql in export.leave_out.items()}
    layout = Layout(export.table, cells, leave_out, account, export, export.stamps_end)
    return replace(layout, clock="utc") if export.is_in_utc else layout


def by_heading(work: Workspace, headings: Sequence[str], sample: Sample, owner: str = "") -> Layout:
    owner = next((literal(h[5:]) for h in headings if h.startswith("Date#")), owner)  # lastfmstats
    if export := export_with(work, headings):
        return by_export(work, export, headings, owner)
    table, names = work.table, [plain(heading) for heading in headings]
    positions = _match(work, table, headings)
    if table is tables.LISTENS and "play_count" not in positions:
        # Rows with a time are single plays, unless some other column might be the count.
        plays = _match(work, tables.PLAYS, headings)
        if "played_at" in plays and not any(
            NUMBER.fullmatch(row[column]) and not _ABOUT_A_TRACK.search(name)
            for column, name in enumerate(names)
            if column not in plays.values()
            for row in sample
        ):
            table, positions = tables.PLAYS, plays
    if "track" in positions and names[positions.get("artist_mbid", 0)] == "mbid":
        del positions["artist_mbid"]  # as likely the track's
    if table is tables.PLAYS and work.options.columns.keys().isdisjoint(_DURATION_COLUMNS):
        positions |= _duration_without_unit(positions, names, sample)
    _require(work, table, [*positions, *["user_id"] * bool(owner)], headings)
    unread = {c: h for c, h in enumerate(headings) if c not in positions.values()}
    _refuse_unread(work, table, positions, unread, sample)

    if "artist" in positions:
        at = positions["artist"]
        has_titles = any(re.match("(track|album|song|title)(?!.*id$)", name) for name in names)
        has_words = not all(row[at].isdigit() for row in sample)
        if "artist_id" in positions | dict(work.options.columns) or "artist_mbid" in positions:
            positions.setdefault("artist_name", positions.pop("artist"))
        elif "artist_name" in positions:
            positions["artist_id"] = positions.pop("artist")
        elif has_titles and has_words and names[at] in ("artist", "band"):
            positions["artist_name"] = positions["artist"]
    stamps_end = "played_at" in positions and names[positions["played_at"]].startswith("end")
    layout = _layout(work, table, positions, sample)
    for name, column in positions.items():
        if name in ("name", "artist_name") and names[column] in ("artists", "artistnames"):
            layout.cells[name] = f"first_listed(c{column})"
        if name.endswith("_at") and re.search("utc|gmt", headings[column], re.IGNORECASE):
            layout = replace(layout, clock="utc")
    if owner and table.has("user_id"):
        layout.cells.setdefault("user_id", owner)
    return replace(layout, ignored=list(filter(None, unread.values())), stamps_end=stamps_end)


def by_position(work: Workspace, sample: Sample, first: int = 0) -> Layout:
    """For a file without a header: the table's own order from column `first`, less `--column`."""
    table, width = work.table, len(sample[0])
    positions = _chosen(work, table, [str(column + 1) for column in range(width)])
    at = first + 1 + (work.options.user is None)  # where the count, time or rating is
    values = [row[at] for row in sample if width > at and row[at]]
    if table is tables.LISTENS and values and not work.options.columns:
        if all(re.match(r"\d+[-/:]\d", cell) for cell in values):
            table = tables.PLAYS
        elif all(re.fullmatch(r"\d{9,}", cell) for cell in values):
            raise InputError(
                f"column {at + 1} looks like times, not play counts. Import the file as "
                f"`plays`, or confirm with --column play_count={at + 1}."
            )
    names = [column.name for column in table.columns if not column.is_extra]
    names = [name for name in names if name != "user_id" or work.options.user is None]
    if table is tables.RATINGS and width == at + 2 and all(r[-1].isdigit() for r in sample):
        # Some research sets end in a serial number, which is too small for a time and no rating.
        is_serial = 10 < max(int(row[-1]) for row in sample) < 10**7
        width -= is_serial and all(re.fullmatch(r"(10|\d)([.,]\d+)?", cell) for cell in values)
    for position, name in zip(range(first, width), names, strict=False):
        if name not in work.options.columns and position not in positions.values():
            positions[name] = position
    _require(work, table, positions, sample[0])
    for name in positions.keys() & {"name", "tag"} - work.options.columns.keys():
        if len(sample) > 2 and all(row[positions[name]].isdigit() for row in sample):
            raise InputError(
                f"column {positions[name] + 1} holds numbers, not {name}s. Give --column "
                f"{name}=POSITION, or --column {name}= if there are none."
            )
    return replace(_layout(work, table, positions, sample), by_position=True)


def _duration_without_unit(positions: Positions, names: Sequence[str], sample: Sample) -> Positions:
    """A usual play lasts minutes, which tells the unit. An implausible column is not read."""
    read = [names[positions[name]] for name in _DURATION_COLUMNS if name in positions]
    if any(re.search("play|listen|stream|heard", name) for name in read):
        return {}
    for headings in tables.TIME_PLAYED, () if read else tables.TRACK_LENGTH:
        for column, name in enumerate(names):
            if name not in headings or column in positions.values():
                continue
            cells = [row[column].replace(":", "") for row in sample]  # 3:45 is seconds too
            lengths = sorted(float(cell) for cell in cells if re.fullmatch(r"\d+\.?\d*", cell))
            usual = lengths[len(lengths) * 9 // 10] if lengths else 0
            is_clock = any(":" in row[column] for row in sample)
            if lengths and (is_clock or 30 <= usual < _MS_IN_A_DAY):
                return {"seconds_played" if is_clock or usual <= 10_000 else "ms_played": column}
    return {}


def _layout(work: Workspace, table: Table, positions: Positions, sample: Sample) -> Layout:
    for name, column in positions.items():
        ids = [row[column] for row in sample if row[column]]
        is_id = name.endswith("_id") or name == "artist"
        is_chosen = name in work.options.columns
        if is_id and not is_chosen and ids and all(re.fullmatch(r"\d+\.0+", i) for i in ids):
            name = "artist_id" if name == "artist" else name
            raise InputError(
                f"every {name} is written like {ids[0]}, which is not the id "
                f"{ids[0].partition('.')[0]}. Export the column as text or whole numbers. If the "
                f"ids really end so, keep them with --column {name}={column + 1}."
            )
    cells = {name: f"c{column}" for name, column in positions.items()}
    if work.options.user is not None:
        if "user_id" in cells or not table.has("user_id"):
            raise InputError("--user is for a file that has no user column. Leave it out.")
        cells["user_id"] = literal(work.options.user)
    return Layout(table, cells)


def _match(work: Workspace, table: Table, headings: Sequence[str]) -> Positions:
    """The columns that these headings name, which may be too few."""
    positions, names = _chosen(work, table, headings), [plain(heading) for heading in headings]
    for column in table.columns:
        for group in [] if column.name in work.options.columns else column.groups:
            found = [c for c, name in enumerate(names) if name in group]
            found = [c for c in found if c not in positions.values()]
            if len(found) > 1 and (not column.is_extra or column.name in _ARTIST_COLUMNS):
                name = "artist_id" if column.name == "artist" else column.name
                if column.name == "artist" and "artist_id" in positions:
                    break
                raise InputError(
                    f"{' and '.join(repr(headings[c]) for c in found)} could each be {name}. "
                    f"Choose with --column {name}=NAME or {name}=POSITION."
                )
            if found:
                positions[column.name] = found[0]
                break
    for column in table.columns:
        for heading in column.last_resort.split():
            has_artist = _ARTIST_COLUMNS & {*positions, *work.options.columns}
            if (
                not has_artist
                and heading in names
                and names.index(heading) not in positions.values()
            ):
                positions[column.name] = names.index(heading)
    return positions


def _chosen(work: Workspace, table: Table, headings: Sequence[str]) -> Positions:
    positions = {}
    for name, choice in work.options.columns.items():
        if not (wanted := str(choice)) or not table.has(name):
            continue
        found = [c for c, heading in enumerate(headings) if heading == wanted] or [
            c for c, heading in enumerate(headings) if plain(heading) == plain(wanted)
        ]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(headings):
            found = [int(wanted) - 1]
        if len(found) != 1:
            raise MissingColumn(
                f"--column {name}={wanted} names no single column of: {_listed(headings)}."
            )
        positions[name] = found[0]
    return positions


def _require(work: Workspace, table: Table, found: Iterable[str], seen: Sequence[str]) -> None:
    given = set(found) | ({"user_id"} if work.options.user else set())
    given |= {"artist_id"} if given & {*_ARTIST_COLUMNS, "name"} else set()
    for name in (c.name for c in table.columns if c.required and c.name not in given):
        other_way = {
            "user_id": ", or give --user ID if every row is one user's",
            "play_count": ", or import single plays with their times as `plays`",
            "tag": "; a file with several tags in a cell is imported as `artists`",
        }
        raise MissingColumn(
            f"found no {name} column in: {_listed(seen)}. Name it with --column {name}=NAME or "
            f"{name}=POSITION{other_way.get(name, '')}."
        )


def _refuse_unread(
    work: Workspace, table: Table, positions: Positions, unread: dict[int, str], sample: Sample
) -> None:
    """Refuse to ignore a column that would probably change what the rows mean."""
    decided = positions.keys() | work.options.columns.keys()
    needed = {"artists": ["artist_id", "name"], "blocked_friends": ["friend_id"]}
    needed["blocked_artists"] = needed["outside_lists"] = [] if work.options.user else ["user_id"]
    for column, heading in unread.items():
        is_count = any(plain(heading) in group for group in tables.PLAY_COUNT.groups)
        if table is tables.PLAYS and is_count and not work.options.columns:
            raise InputError(
                f"{heading!r} looks like play counts, but a row of `plays` is one play. Import it "
                "as `listens`; or, if each row is one play, confirm with --column played_at=NAME."
            )
        is_signed = any(re.fullmatch(r"-[\d.,]+", row[column]) for row in sample)
        if table is tables.TRUST and is_signed and "weight" not in decided:
            raise InputError(
                f"{heading!r} has negative numbers, which may mean distrust. Give "
                f"--column weight={column + 1} if so, or --column weight= to ignore it."
            )
        for name in needed.get(table.name, []):
            if table is tables.ARTISTS and not _could_hold(name, column, unread, sample):
                continue
            if heading and name not in decided:
                raise MissingColumn(
                    f"found no {name} column; is it one of {_listed(list(unread.values()))}? Give "
                    f"--column {name}=NAME, or --column {name}= if there is none."
                )


def _could_hold(name: str, column: int, unread: dict[int, str], sample: Sample) -> bool:
    """Whether an unread column may be the artists' `artist_id` or `name`, not a measure or note."""
    cells = [row[column] for row in sample if row[column]]
    if name == "name":
        return not cells or not all(map(NUMBER.fullmatch, cells))
    if _ID_HEADING.search(plain(unread[column])):
        return len(set(cells)) == len(cells)
    if not cells or len(set(cells)) < len(sample) or any(re.search("[ .,]", c) for c in cells):
        return False
    are_codes = all(re.search(r"\d", cell) for cell in cells)
    is_measure = all(map(NUMBER.fullmatch, cells)) and len(unread) > 1
    return column == 0 or (are_codes and not is_measure)


def _listed(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:20])
