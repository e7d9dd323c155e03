"""Toy inputs. These declarations are all that recsys is told about them."""

from recsys.data.inputs import INPUTS, Column, Merge, Table
from recsys.data.inputs.columns import ARTIST, NAMED_ARTIST, TIME_HEADINGS, USER, optional

BOOKMARKS = Table(
    "bookmarks",
    (
        *(USER, ARTIST, Column("saved_at", "time", TIME_HEADINGS, required=True)),
        *(Column("folder", "name"), *NAMED_ARTIST),
    ),
    ("user_id", "artist_id", "saved_at"),
    {"folder": Merge()},
    kind="event",
    about="a toy event",
    aggregates={"saves": "count(*)", "filed": "sum(1) FILTER (folder IS NOT NULL)"},
    is_activity=True,
)
SPOTLIGHTS = Table(
    "spotlights",
    (
        ARTIST,
        optional(USER),
        Column("note", "name"),
        Column("ends_at", "time"),
        Column("pin", "optional_rank"),
    ),
    ("artist_id", "user_id"),
    {"note": Merge(), "ends_at": Merge(), "pin": Merge()},
    kind="rule",
)


def declare_toys():
    """As if they were listed in `INPUTS`. Call it before the rest of recsys is imported."""
    INPUTS.update({table.name: table for table in (BOOKMARKS, SPOTLIGHTS)})
