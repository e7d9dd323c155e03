"""Decides which column is which: by `--column`, by its heading, or by its position."""

import re
from collections.abc import Sequence
from dataclasses import replace

from recsys.errors import InputError
from recsys.importing import doubts, shapes
from recsys.importing.doubts import MissingColumn, listed
from recsys.importing.shapes import Field, Shape, plain
from recsys.importing.source import Layout, Naming, Positions, Sample, Workspace
from recsys.warehouse.database import literal

NUMBER = re.compile(r"[+-]?[\d.,' ]*\d([eE][+-]?\d+)?")
_ABOUT_A_TRACK = re.compile("track|album|song|title|release|duration|^id$|^$")


def by_heading(work: Workspace, headings: Sequence[str], sample: Sample) -> Layout:
    shape = work.shape
    positions = match(work, shape, headings)
    if shape is shapes.LISTENS and "value" not in positions and _are_plays(work, headings, sample):
        shape = shapes.PLAYS
        positions = match(work, shape, headings)
    _require(work, shape, positions, headings)
    ignored = [column for column in range(len(headings)) if column not in positions.values()]
    if shape is shapes.PLAYS and not work.options.columns:
        doubts.refuse_counts([headings[column] for column in ignored])
    if shape is shapes.TRUST and "value" not in positions and "weight" not in work.options.columns:
        doubts.refuse_unread_distrust(headings, ignored, sample)

    unread = [headings[column] for column in ignored if headings[column]]
    if shape is shapes.ARTISTS and unread:
        doubts.refuse_unread_id_or_name(work, positions, unread)
    doubts.refuse_float_ids(work, positions, sample)

    naming: Naming = "named" if "artist_name" in positions else "id"
    if "artist_id" not in positions and shape is shapes.ARTISTS:
        naming, positions["artist_name"] = "named", positions["name"]
    elif "artist_id" in positions and "artist_id" not in work.options.columns:
        heading = plain(headings[positions["artist_id"]])
        if heading in shapes.MBID.split() and naming == "named":
            naming = "mbid"
        elif heading in shapes.LOOSE_ARTIST.split() and naming == "id":
            naming = "loose" if shape.field("artist_name") else "id"
    return replace(layout(work, shape, positions, naming), ignored=unread)


def by_position(work: Workspace, sample: Sample) -> Layout:
    """For a file without a header: the table's own order, less what `--column` placed."""
    shape, width = work.shape, len(sample[0])
    numbers = [str(column + 1) for column in range(width)]
    positions = _chosen(work, shape, numbers)
    thirds = [row[2] for row in sample if width > 2 and row[2]]
    if shape is shapes.LISTENS and thirds and not work.options.columns:
        if all(re.match(r"\d+[-/:]\d", cell) for cell in thirds):
            shape = shapes.PLAYS
        elif all(re.fullmatch(r"\d{9,}", cell) for cell in thirds):
            raise InputError(
                "column 3 looks like times, not play counts. Import the file as `plays`, or "
                "confirm with --column play_count=3."
            )
    fields = [field for field in shape.fields if field.role != "artist_name"]
    if work.options.user is not None:
        fields = [field for field in fields if field.role != "user_id"]
    for column, field in enumerate(fields[:width]):
        if field.name not in work.options.columns and column not in positions.values():
            positions[field.role] = column
    _require(work, shape, positions, sample[0])
    doubts.refuse_float_ids(work, positions, sample)
    if "name" in positions and "name" not in work.options.columns:
        names = [row[positions["name"]] for row in sample]
        if len(names) > 2 and all(name.isdigit() for name in names):
            raise InputError(
                "column 2 holds numbers, not names. Give --column name=POSITION, or "
                "--column name= to load the ids alone."
            )
    naming: Naming = "named" if "artist_name" in positions else "id"
    return replace(layout(work, shape, positions, naming), by_position=True)


def layout(work: Workspace, shape: Shape, positions: Positions, naming: Naming) -> Layout:
    cells = {role: f"c{column}" for role, column in positions.items()}
    if work.options.user is not None:
        if "user_id" in cells or not shape.field("user_id"):
            raise InputError(
                "--user is for a file of one user's rows that has no user column. Leave it out, "
                "or add --column user_id= to ignore that column."
            )
        cells["user_id"] = literal(work.options.user)
    return Layout(shape, cells, naming)


def match(work: Workspace, shape: Shape, headings: Sequence[str]) -> Positions:
    """The columns that these headings name, which may be too few."""
    positions = _chosen(work, shape, headings)
    names = [plain(heading) for heading in headings]
    for field in shape.fields:
        if field.name in work.options.columns:
            continue
        free = [column for column in range(len(names)) if column not in positions.values()]
        for group in (plain(field.name), *field.aliases):
            found = [column for column in free if names[column] in group.split()]
            if len(found) > 1:
                rivals = " and ".join(repr(headings[column]) for column in found)
                raise InputError(
                    f"{rivals} could each be {field.name}. Choose with --column "
                    f"{field.name}=NAME or {field.name}=POSITION."
                )
            if found:
                positions[field.role] = found[0]
                break
    return positions


def check_choices(work: Workspace) -> None:
    known = [field.name for field in work.shape.fields]
    for name in work.options.columns:
        if name not in known:
            raise InputError(f"--column {name}: {work.shape.table} has only {', '.join(known)}.")


def _chosen(work: Workspace, shape: Shape, headings: Sequence[str]) -> Positions:
    positions = {}
    for field in shape.fields:
        wanted = str(work.options.columns.get(field.name, ""))
        if not wanted:
            continue
        found = [c for c, heading in enumerate(headings) if heading == wanted] or [
            c for c, heading in enumerate(headings) if plain(heading) == plain(wanted)
        ]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(headings):
            positions[field.role] = int(wanted) - 1
        elif len(found) == 1:
            positions[field.role] = found[0]
        else:
            raise MissingColumn(
                f"--column {field.name}={wanted} names no single column of: {listed(headings)}."
            )
    return positions


def _require(work: Workspace, shape: Shape, positions: Positions, seen: Sequence[str]) -> None:
    def is_given(field: Field) -> bool:
        if field.role == "artist_id":
            return bool(positions.keys() & {"artist_id", "artist_name", "name"})
        return field.role in positions or (field.role == "user_id" and bool(work.options.user))

    for field in shape.fields:
        if field.required and not is_given(field):
            other_way = {
                "user_id": ", or give --user ID if every row is one user's",
                "play_count": ", or import single plays with their times as `plays`",
            }
            raise MissingColumn(
                f"found no {field.name} column in: {listed(seen)}. Name it with --column "
                f"{field.name}=NAME or {field.name}=POSITION{other_way.get(field.name, '')}."
            )


def _are_plays(work: Workspace, headings: Sequence[str], sample: Sample) -> bool:
    """Rows with a time and no count are single plays, unless some column might be the count."""
    positions = match(work, shapes.PLAYS, headings)
    return "moment" in positions and not any(
        column not in positions.values()
        and not _ABOUT_A_TRACK.search(plain(heading))
        and any(NUMBER.fullmatch(row[column]) for row in sample)
        for column, heading in enumerate(headings)
    )
