"""Recognises the dumps and exports of music services by their content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from recsys.errors import InputError
from recsys.importing import columns, shapes
from recsys.importing.source import Layout, Sample, Workspace

_MBID = r"([0-9a-fA-F-]{36})?"
_ANY = r".*"
_DAY_OR_NONE = r"(\d\d? \w{3} \d{4},? .*)?"


@dataclass(frozen=True)
class Export:
    """A format with headings."""

    signature: tuple[str, ...]
    headings: dict[str, str]
    """Each role's heading, which an export may lack."""
    left_out: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each reason's heading, and the SQL test of its cell `{}`."""


@dataclass(frozen=True)
class Dump:
    """A format without headings."""

    shape: shapes.Shape
    cells: tuple[tuple[str, str], ...]
    """Each column's role, if it has one, and the pattern of its cells."""
    left_out: str = "NULL"


def _spotify(time: str, artist: str, milliseconds: str) -> Export:
    return Export(
        (time, milliseconds),
        {"user_id": "username", "artist_name": artist, "moment": time},
        {
            "podcasts and other plays with no artist": (artist, "{} IS NULL"),
            "private plays": ("incognito_mode", "try_cast({} AS BOOLEAN)"),
            "skips under 30 s": (milliseconds, "try_cast({} AS DOUBLE) < 30000"),
        },
    )


_LISTENBRAINZ = Export(
    ("listened_at", "track_metadata.artist_name"),
    {"user_id": "user_name", "artist_name": "track_metadata.artist_name", "moment": "listened_at"},
)
_SCROBBLES = Export(
    ("uts", "utc_time", "artist"),
    {"user_id": "user", "artist_id": "artist_mbid", "artist_name": "artist", "moment": "uts"},
)
EXPORTS = [
    _spotify("endTime", "artistName", "msPlayed"),
    _spotify("ts", "master_metadata_album_artist_name", "ms_played"),
    _LISTENBRAINZ,
    _SCROBBLES,
]

_USER_AND_TIME = ("user_id", r".+"), ("moment", r"\d{4}-\d\d-\d\dT.*")
_ARTIST = ("artist_id", _MBID), ("artist_name", r".+")
_LASTFM_1K = Dump(shapes.PLAYS, (*_USER_AND_TIME, *_ARTIST, ("", _MBID), ("", _ANY)))
_LASTFM_360K = Dump(shapes.LISTENS, (("user_id", r".+"), *_ARTIST, ("value", r"\d+")))
_BARE_SCROBBLES = Dump(
    shapes.PLAYS,
    (("artist_name", r".+"), ("", _ANY), ("", r"(?!\d+$).*"), ("moment", _DAY_OR_NONE)),
    "CASE WHEN c2 IS NULL AND c3 IS NULL THEN 'titles and other rows with no track or time' END",
)
DUMPS = [_LASTFM_1K, _LASTFM_360K, _BARE_SCROBBLES]

_HISTORY_SHAPES = shapes.LISTENS, shapes.PLAYS
_HISTORY_KEY = re.compile(rb'"(listened_at|msPlayed|ms_played)"\s*:')


def is_history_json(head: bytes) -> bool:
    """Tells the plays in a service's archive from its playlists, feedback and settings."""
    return bool(_HISTORY_KEY.search(head))


def recognise_headings(work: Workspace, headings: Sequence[str]) -> Layout | None:
    if work.shape not in _HISTORY_SHAPES:
        return None
    column = {shapes.plain(heading): number for number, heading in enumerate(headings)}

    def cell(heading: str) -> str:
        return f"c{column[shapes.plain(heading)]}" if shapes.plain(heading) in column else "NULL"

    for export in EXPORTS:
        if all(cell(heading) != "NULL" for heading in export.signature):
            if work.options.columns and export.left_out:
                raise InputError("this is a known export, with rules of its own. Drop --column.")
            if work.options.columns:
                return None
            cells = {role: cell(h) for role, h in export.headings.items() if cell(h) != "NULL"}
            if "user_id" not in cells and "userid" in column:
                cells["user_id"] = cell("user_id")
            tests = " ".join(
                f"WHEN {test.format(cell(heading))} THEN '{reason}'"
                for reason, (heading, test) in export.left_out.items()
            )
            left_out = f"CASE {tests} END" if tests else "NULL"
            return _history(work, Layout(shapes.PLAYS, cells, "mbid", left_out))
    return None


def recognise_rows(work: Workspace, sample: Sample) -> Layout | None:
    if work.shape not in _HISTORY_SHAPES or work.options.columns:
        return None
    for dump in DUMPS:
        if 2 * sum(_fits(dump, row) for row in sample) > len(sample):
            if dump.shape is shapes.LISTENS and work.shape is shapes.PLAYS:
                raise InputError("this dump has play counts. Import it as `listens`.")
            cells = {role: f"c{column}" for column, (role, _) in enumerate(dump.cells) if role}
            return _history(work, Layout(dump.shape, cells, "mbid", dump.left_out))
    return None


def _fits(dump: Dump, row: Sequence[str]) -> bool:
    return len(row) == len(dump.cells) and all(
        re.fullmatch(pattern, cell) for (_, pattern), cell in zip(dump.cells, row, strict=True)
    )


def _history(work: Workspace, layout: Layout) -> Layout:
    """`--user` also renames the one user that a history names; `staging` checks it is one."""
    cells = dict(layout.cells)
    if work.options.user is not None:
        cells["account"] = cells.get("user_id", "NULL")
        cells |= columns.layout(work, layout.shape, {}, layout.naming).cells
    elif "user_id" not in cells:
        raise InputError("this play history names no user. Say whose it is with --user ID.")
    return replace(layout, cells=cells, is_history=True)
