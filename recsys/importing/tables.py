"""The declared input tables, as the importer knows them."""

from dataclasses import replace

from recsys.data.inputs import importable_tables, rule_tables
from recsys.data.inputs.columns import (
    ARTIST,
    ARTIST_ID_HEADINGS,
    ID_OR_NAME,
    MBID_HEADINGS,
    PLAY_COUNT,
    TIME_PLAYED,
    TRACK_LENGTH,
    USER,
)
from recsys.data.inputs.declaration import Table, plain
from recsys.data.inputs.steering import FEEDBACK
from recsys.data.inputs.tables import (
    ALIASES,
    ARTISTS,
    DEBUTS,
    GROUP_BLOCKS,
    GROUPS,
    LISTENS,
    PLACEHOLDERS,
    PLAYS,
    RATINGS,
    SKIPS,
    TAGS,
    TRUST,
    USERS,
)
from recsys.errors import InputError

__all__ = [
    "ALIASES",
    "ARTISTS",
    "DEBUTS",
    "FEEDBACK",
    "GROUPS",
    "GROUP_BLOCKS",
    "ID_OR_NAME",
    "LISTENS",
    "PAIRS",
    "PLACEHOLDERS",
    "PLAYS",
    "PLAY_COUNT",
    "RATINGS",
    "RULES",
    "SKIPS",
    "TABLES",
    "TAGS",
    "TIME_PLAYED",
    "TRACK_LENGTH",
    "TRUST",
    "USERS",
    "Table",
    "plain",
    "table_named",
]

PAIRS = Table(
    "pairs",
    (USER, replace(ARTIST, headings=f"{ARTIST_ID_HEADINGS}, {MBID_HEADINGS}, {ID_OR_NAME}")),
    (),
)
"""A file of users and artists to predict ratings for. It is read like a table, and not stored."""

RULES = tuple(rule_tables())
"""Tables that may mention users and artists without creating them."""
TABLES = importable_tables()


def table_named(name: str) -> Table:
    if name not in TABLES:
        raise InputError(f"Cannot import {name!r}. The tables are {', '.join(TABLES)}.")
    return TABLES[name]
