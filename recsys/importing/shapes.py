"""The columns of each input table, and the names that they go by."""

import re
import unicodedata
from dataclasses import dataclass

from recsys.errors import InputError


@dataclass(frozen=True)
class Field:
    name: str
    """As `--column` and messages spell it."""
    role: str
    """Its column in `sql/import/check_rows.sql`."""
    aliases: tuple[str, ...]
    """Groups of space-separated header names; an earlier group beats a later one."""
    required: bool = False


@dataclass(frozen=True)
class Shape:
    table: str
    fields: tuple[Field, ...]
    """In the order of a file without a header."""
    keys: tuple[str, ...]

    def field(self, role: str) -> Field | None:
        return next((field for field in self.fields if field.role == role), None)


def plain(heading: str) -> str:
    """`User ID`, `userID`, `user_id:token` and `User id (text)` all become `userid`."""
    heading = unicodedata.normalize("NFKC", heading).casefold()
    return re.sub(r":(token|float)$|(?<=.)\(.*\)\s*$|[\W_]", "", heading)


# A column under one of these may hold ids or names.
LOOSE_ARTIST = "artist item movie band"
MBID = "artistmbid mbid"

_USER_IDS = "userid uid listenerid customerid memberid accountid useridx"
_USERS = "user listener customer member"
_ARTIST_IDS = "artistid itemid movieid productid iid aid itemidx"
_TIMES = "uts timestamp ts epoch unixtime", "datetime utctime", "date", "time createdat updatedat"

_USER = Field("user_id", "user_id", (_USER_IDS, _USERS, "username login"), required=True)
_ARTIST = Field("artist_id", "artist_id", (_ARTIST_IDS, MBID, LOOSE_ARTIST), required=True)
_ARTIST_NAME = Field(
    "artist_name", "artist_name", ("artistname artname itemname bandname", LOOSE_ARTIST)
)
PLAY_COUNT = Field(
    "play_count",
    "value",
    (
        "playcount plays playcounts listens listencount scrobbles streams totalplays numplays",
        "count weight",
    ),
    required=True,
)
_LAST_PLAYED = Field("last_played_at", "moment", ("lastplayedat lastplayed", "playedat", *_TIMES))
_PLAYED = Field("played_at", "moment", ("playedat listenedat endtime", *_TIMES), required=True)
_RATING = Field("rating", "value", ("rating ratings", "stars score", "value"), required=True)
_RATED = Field("rated_at", "moment", ("ratedat", *_TIMES))
_TRUSTER = Field(
    "user_id",
    "user_id",
    (
        f"{_USER_IDS} truster trustor trusterid trustorid",
        f"{_USERS} username follower followerid source sourceid src from fromid fromnodeid "
        "user1 userid1 user1id usera",
    ),
    required=True,
)
_TRUSTEE = Field(
    "friend_id",
    "friend_id",
    (
        "friendid trustee trusteeid",
        "friend followee followeeid followed target targetid dst to toid tonodeid "
        "user2 userid2 user2id userb",
    ),
    required=True,
)
_WEIGHT = Field("weight", "value", ("weight trust trustvalue sign", "value rating score strength"))

_PAIR = ("user_id", "artist_id")
USERS = Shape(
    "users",
    (
        Field("user_id", "user_id", (_USER_IDS, "id", _USERS, "username login"), required=True),
        Field("name", "name", ("name", "displayname fullname", "username")),
    ),
    ("user_id",),
)
ARTISTS = Shape(
    "artists",
    (
        Field("artist_id", "artist_id", (_ARTIST_IDS, "id", MBID, LOOSE_ARTIST), required=True),
        Field("name", "name", ("name artistname itemname", "title movietitle", LOOSE_ARTIST)),
    ),
    ("artist_id",),
)
LISTENS = Shape("listens", (_USER, _ARTIST, PLAY_COUNT, _LAST_PLAYED, _ARTIST_NAME), _PAIR)
PLAYS = Shape("plays", (_USER, _ARTIST, _PLAYED, _ARTIST_NAME), (*_PAIR, "played_at"))
RATINGS = Shape("ratings", (_USER, _ARTIST, _RATING, _RATED, _ARTIST_NAME), _PAIR)
TRUST = Shape("trust_edges", (_TRUSTER, _TRUSTEE, _WEIGHT), ("user_id", "friend_id"))
PAIRS = Shape("pairs", (_USER, _ARTIST), _PAIR)

_TABLES = {shape.table: shape for shape in (USERS, ARTISTS, LISTENS, PLAYS, RATINGS, TRUST)}


def shape_of(table: str) -> Shape:
    shape = TRUST if table == "trust" else _TABLES.get(table)
    if shape is None:
        raise InputError(f"Cannot import {table!r}. The tables are {', '.join(_TABLES)}.")
    return shape
