"""The tables that can be imported: their columns, the headings of those, and how rows merge."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from recsys.errors import InputError
from recsys.importing.musicbrainz import HAS_SPECIAL_PURPOSE_ID

_UNIT_IN_BRACKETS = re.compile(
    r"(duration|length|played|listened|heard|streamed|(?:play|listen|stream)[a-z]*[ _]?time"
    r"|time[ _](?:spent[ _])?listening)[ _]*"
    r"\((?:in )?(ms|milliseconds|s|secs?|seconds|mins?|minutes)\)"
)


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """Names its macros in `sql/import/kinds.sql`: `read_KIND` types a cell, `KIND_fault` checks."""
    headings: str = ""
    """Besides its name. Commas separate groups, and an earlier group beats a later one."""
    required: bool = False
    is_extra: bool = False
    """Read under a heading only, never by its position."""
    last_resort: str = ""
    """Headings that are read, in this order, only if no other column gives the artist."""

    @property
    def groups(self) -> list[list[str]]:
        return [[plain(self.name)], *(group.split() for group in self.headings.split(","))]


class Merge(NamedTuple):
    """SQL for one value column. `is_latest` marks the last file's rows, or the newest stored."""

    repeated: str = "arg_max({0}, position)"
    """Combines the rows of an import that share a key."""
    stored: str = "max({0})"
    """Combines stored rows that share a key, as a run reads them."""
    updated: str = "coalesce(new.{0}, old.{0})"


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: tuple[Column, ...]
    """In the order of a file without a header."""
    keys: tuple[str, ...]
    values: dict[str, Merge] = field(default_factory=dict)
    fault: str = "NULL"
    """SQL for a fault of the row as a whole."""
    leave_out: dict[str, str] = field(default_factory=dict)
    """Each reason to leave a valid row out, and its SQL test."""

    def has(self, name: str) -> bool:
        return any(column.name == name for column in self.columns)


def plain(heading: str) -> str:
    """`User ID`, `userID`, `user_id:token` and `User id (text)` all become `userid`."""
    heading = unicodedata.normalize("NFKC", heading).casefold()
    heading = _UNIT_IN_BRACKETS.sub(r"\1\2", heading)
    return re.sub(r":(token|float)(_seq)?$|(?<=^date)#.+|(?<=.)\(.*\)\s*$|[\W_]", "", heading)


def _extra(name: str, kind: str, headings: str = "") -> Column:
    return Column(name, kind, headings, is_extra=True)


TIME_PLAYED = (
    *("played", "listened", "heard", "streamed", "timespentlistening", "timelistening"),
    *(
        heading
        for verb in ("play", "listen", "stream")
        for form in (verb, f"{verb}ed", f"{verb}ing", f"{verb}back")
        for noun in ("time", "duration", "length")
        for heading in (form + noun, noun + form)
    ),
)
"""Headings, without a unit, for how long a play lasted."""
TRACK_LENGTH = ("duration", "length", "trackduration", "tracklength")
"""Headings, without a unit, for what may be the length of the whole track."""


def _durations(*units: str) -> str:
    """Such as `playedms` and `msplayed`. The time played beats what may be the track's length."""
    return ",".join(
        " ".join(f"{w}{unit} {w}in{unit} {unit}{w}" for w in words for unit in units)
        for words in (TIME_PLAYED, TRACK_LENGTH)
    )


def _optional(column: Column) -> Column:
    return replace(column, kind="optional_id", required=False)


PLACEHOLDERS = "placeholders for an artist"
ID_OR_NAME = "artist item movie band"
_USER_IDS = "userid uid listenerid customerid memberid accountid useridx"
_USERS = "user listener customer member"
_ARTIST_IDS = "artistid itemid movieid productid iid aid itemidx isbn"
_MBIDS = "artistmbid musicbrainzartistid, mbid musicbrainzid"
_TIMES = "uts timestamp ts epoch unixtime, datetime utctime, date, time createdat updatedat"
_PLAYED_AT = "listenedat endtime scrobbledat datescrobbled timems"
_TRUSTERS = (
    f"{_USER_IDS} truster trustor trusterid trustorid, {_USERS} username follower followerid "
    "source sourceid src from fromid fromnodeid user1 userid1 user1id usera"
)
_TRUSTEES = (
    "trustee trusteeid, friend followee followeeid followed target targetid dst to toid tonodeid "
    "user2 userid2 user2id userb"
)
_COUNTS = "plays playcounts listens listencount scrobbles streams totalplays numplays, count weight"
_RATINGS = "ratings bookrating, stars score, value, overall starrating reviewscore"
_TRACKS = "trackname tracktitle song songname songtitle, title, trackid songid recordingid trackuri"
_DEBUTS = (
    "debut debutdate debutyear firstreleasedate, releasedate releasedat released releaseyear, "
    "formed formedyear yearformed, year date"
)

_USER = Column(
    "user_id", "id", f"{_USER_IDS}, {_USERS}, username login, reviewerid, reviewer", required=True
)
# Amazon's newer sets describe a product under `parent_asin`; `asin` is then one edition of it.
_ARTIST = Column("artist_id", "id", _ARTIST_IDS, required=True, last_resort="parentasin asin")
_MBID = _extra("artist_mbid", "mbid", _MBIDS)
# The other ways to give an artist. `artist` is an id or a name, and a credit may name guests.
_NAMED = (
    _MBID,
    replace(
        _extra("artist_name", "name", "artname itemname bandname"),
        last_resort="artists artistnames",
    ),
    _extra("artist_credit", "name"),
    _extra("artist", "optional_id", ID_OR_NAME),
)
_FRIEND = Column("friend_id", "id", _TRUSTEES, required=True)
_GROUP = Column("group_name", "id", "group groupid, segment country plan", required=True)
_TAG = Column("tag", "tag", "tagname tagvalue, genre genrename, style label, tagid", required=True)
PLAY_COUNT = Column("play_count", "count", _COUNTS, required=True)

_PAIR = ("user_id", "artist_id")
_SUM = "sum({0}) FILTER (is_latest)"
_IS_NEWER = "coalesce(new.rated_at >= old.rated_at, true)"
_LAST_RATED = "(coalesce(rated_at, '-infinity'), position)"

USERS = Table(
    "users",
    (
        replace(_USER, headings=f"{_USER_IDS}, id, {_USERS}, username login"),
        Column("name", "name", "displayname fullname, username"),
    ),
    ("user_id",),
    {"name": Merge()},
)
ARTISTS = Table(
    "artists",
    (
        replace(_ARTIST, headings=f"{_ARTIST_IDS}, id, {_MBIDS}, {ID_OR_NAME}"),
        Column(
            "name",
            "name",
            f"artistname itemname, title movietitle booktitle, {ID_OR_NAME}, artists artistnames",
        ),
        _MBID,
        _extra("tags", "tags", "genres, tag genre, toptags"),
        _extra("debuted_at", "debut", _DEBUTS),
    ),
    ("artist_id",),
    {"name": Merge()},
)
LISTENS = Table(
    "listens",
    (
        *(_USER, _ARTIST, PLAY_COUNT),
        *(Column("last_played_at", "time", f"lastplayed, playedat, {_TIMES}"), *_NAMED),
    ),
    _PAIR,
    {
        "play_count": Merge(
            f"{_SUM}::BIGINT",
            "sum({0})::BIGINT",
            "new.{0} + if(getvariable('mode') = 'add', coalesce(old.{0}, 0), 0)",
        ),
        "last_played_at": Merge("max({0})", updated="greatest(new.{0}, old.{0})"),
    },
)
PLAYS = Table(
    "plays",
    (
        *(_USER, _ARTIST, Column("played_at", "time", f"{_PLAYED_AT}, {_TIMES}", True)),
        *(*_NAMED, _extra("track", "track", _TRACKS)),
        _extra("ms_played", "milliseconds", "listenms " + _durations("ms", "milliseconds")),
        _extra("seconds_played", "duration", _durations("s", "sec", "secs", "seconds")),
        _extra("minutes_played", "minutes", _durations("min", "mins", "minutes")),
        _extra("verified_mbid", "mbid"),  # the artist's id, where MusicBrainz itself matched it
    ),
    (*_PAIR, "played_at"),
    leave_out={
        PLACEHOLDERS: "artist_id IS NULL AND (is_placeholder(artist_name) "
        f"OR artist_name LIKE '[%]' AND {HAS_SPECIAL_PURPOSE_ID})",
        "rows of totals": "played_at IS NULL AND track IS NULL AND lower(artist_name) = 'total'",
        "skips under 30 s": "least(ms_played / 1000, seconds_played, minutes_played * 60) < 30",
    },
)
RATINGS = Table(
    "ratings",
    (
        *(_USER, _ARTIST),
        Column("rating", "rating", _RATINGS, required=True),
        *(Column("rated_at", "time", f"{_TIMES}, unixreviewtime, reviewdate reviewtime"), *_NAMED),
    ),
    _PAIR,
    {
        "rating": Merge(
            f"arg_max(rating, {_LAST_RATED})",
            "avg(rating) FILTER (is_latest)",
            f"if({_IS_NEWER}, new.rating, old.rating)",
        ),
        "rated_at": Merge(
            "max(rated_at)",
            updated="if(new.rated_at IS NULL AND new.rating <> old.rating, NULL, "
            "greatest(new.rated_at, old.rated_at))",
        ),
    },
)
TRUST = Table(
    "trust_edges",
    (
        *(replace(_USER, headings=_TRUSTERS), _FRIEND),
        Column("weight", "number", "trust trustvalue sign, value rating score strength"),
    ),
    ("user_id", "friend_id"),
    leave_out={
        "distrust (weight of 0 or less)": "weight <= 0",
        "edges from a user to themselves": "user_id = friend_id",
    },
)
TAGS = Table(
    "artist_tags",
    (
        *(replace(_ARTIST, headings=f"{_ARTIST_IDS}, id"), _TAG),
        *(Column("weight", "weight", "count taggings votes, score relevance"), *_NAMED),
    ),
    ("artist_id", "tag"),
    {"weight": Merge(_SUM)},
)
DEBUTS = Table("artist_debuts", (), ("artist_id",), {"debuted_at": Merge("min({0})", "min({0})")})
ALIASES = Table(
    "artist_aliases",
    (
        Column("alias_id", "id", "alias duplicateid, from fromid", required=True),
        replace(_ARTIST, headings=f"{_ARTIST_IDS}, canonicalid canonical artist, to toid"),
    ),
    ("alias_id",),
    {"artist_id": Merge()},
)
GROUPS = Table("user_groups", (_USER, _GROUP), ("user_id", "group_name"))
GROUP_BLOCKS = Table(
    "group_blocks",
    (_GROUP, _optional(_ARTIST), replace(_TAG, kind="optional_tag", required=False), *_NAMED),
    ("group_name", "artist_id", "tag"),
    fault="CASE WHEN (coalesce(artist_id, artist_mbid, artist_name, artist) IS NULL) = "
    "(tag IS NULL) THEN 'a rule needs an artist or a tag, and not both' END",
)
BLOCKED_ARTISTS = Table("blocked_artists", (_ARTIST, _optional(_USER), *_NAMED), _PAIR)
BLOCKED_FRIENDS = Table("blocked_friends", (_USER, _optional(_FRIEND)), ("user_id", "friend_id"))
PAIRS = Table(
    "pairs", (_USER, replace(_ARTIST, headings=f"{_ARTIST_IDS}, {_MBIDS}, {ID_OR_NAME}")), ()
)

RULES = (ALIASES, GROUP_BLOCKS, BLOCKED_ARTISTS, BLOCKED_FRIENDS)
"""Tables that may mention users and artists without creating them."""

_SHORT_NAMES = {"trust": TRUST, "tags": TAGS, "aliases": ALIASES, "groups": GROUPS}
_ALL = (USERS, ARTISTS, LISTENS, PLAYS, RATINGS, *_SHORT_NAMES.values(), *RULES)
TABLES = {table.name: table for table in _ALL} | _SHORT_NAMES


def table_named(name: str) -> Table:
    if name not in TABLES:
        raise InputError(f"Cannot import {name!r}. The tables are {', '.join(TABLES)}.")
    return TABLES[name]
