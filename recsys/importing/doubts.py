"""Refuses a choice of columns that would load, but probably not as the person means it."""

import re
from collections.abc import Sequence

from recsys.errors import InputError
from recsys.importing import shapes
from recsys.importing.shapes import plain
from recsys.importing.source import Positions, Sample, Workspace


class MissingColumn(InputError):
    """The headings lack a column that the table needs."""


def refuse_counts(ignored: Sequence[str]) -> None:
    for heading in ignored:
        if plain(heading) in " ".join(shapes.PLAY_COUNT.aliases).split():
            raise InputError(
                f"{heading!r} looks like play counts, but a row of `plays` is one play. Import it "
                "as `listens`, or confirm with --column played_at=NAME."
            )


def refuse_unread_distrust(headings: Sequence[str], ignored: list[int], sample: Sample) -> None:
    for column in ignored:
        if any(re.fullmatch(r"-[\d.,]+", row[column]) for row in sample):
            raise InputError(
                f"{headings[column]!r} has negative numbers, which may mean distrust. Give "
                f"--column weight={column + 1} if so, or --column weight= to ignore it."
            )


def refuse_unread_id_or_name(work: Workspace, positions: Positions, unread: list[str]) -> None:
    for name in "artist_id", "name":
        if name not in positions and name not in work.options.columns:
            raise MissingColumn(
                f"found no {name} column; is it one of {listed(unread)}? Give --column "
                f"{name}=NAME, or --column {name}= if there is none."
            )


def refuse_float_ids(work: Workspace, positions: Positions, sample: Sample) -> None:
    """Ids are kept as given, so 7.0 would quietly become someone other than 7."""
    for role, column in positions.items():
        if role.endswith("_id") and role not in work.options.columns:
            ids = [row[column] for row in sample if row[column]]
            if ids and all(re.fullmatch(r"\d+\.0+", given) for given in ids):
                raise InputError(
                    f"every {role} is written like {ids[0]}, which is not the id "
                    f"{ids[0].partition('.')[0]}. Export the column as text or whole numbers, or "
                    f"keep the ids as they are with --column {role}={column + 1}."
                )


def listed(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:20])
