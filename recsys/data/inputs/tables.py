"""The input tables. To add one, declare it here and list it in `INPUTS`."""

from dataclasses import replace

from recsys.data.inputs.columns import (
    ARTIST,
    ARTIST_ID_HEADINGS,
    DEBUT_HEADINGS,
    FRIEND,
    GROUP,
    ID_OR_NAME,
    MBID,
    MBID_HEADINGS,
    NAMED_ARTIST,
    PLAY_COUNT,
    PLAYED_AT_HEADINGS,
    RATING_HEADINGS,
    TAG,
    TIME_HEADINGS,
    TRACK_HEADINGS,
    TRUSTER_HEADINGS,
    USER,
    USER_HEADINGS,
    USER_ID_HEADINGS,
    duration_headings,
    extra,
    optional,
)
from recsys.data.inputs.declaration import Column, Fingerprint, Merge, Table
from recsys.data.inputs.musicbrainz import HAS_SPECIAL_PURPOSE_ID
from recsys.data.inputs.steering import FEEDBACK, IMPRESSIONS, OUTSIDE_LISTS, PROMOTIONS

PLACEHOLDERS = "placeholders for an artist"
SKIPS = "skips under 30 s"
"""They are left out of `plays`, and stored in `feedback`."""
_PAIR = ("user_id", "artist_id")
_SUM = "sum({0}) FILTER (is_latest)"
_IS_NEWER = "coalesce(new.rated_at >= old.rated_at, true)"
_LAST_RATED = "(coalesce(rated_at, '-infinity'), row_order)"

USERS = Table(
    "users",
    (
        replace(USER, headings=f"{USER_ID_HEADINGS}, id, {USER_HEADINGS}, username login"),
        Column("name", "name", "displayname fullname, username"),
    ),
    ("user_id",),
    {"name": Merge()},
    parts=("users",),
    own_fingerprints=(Fingerprint("users", "user_id", "users", ("users",)),),
)
ARTISTS = Table(
    "artists",
    (
        replace(ARTIST, headings=f"{ARTIST_ID_HEADINGS}, id, {MBID_HEADINGS}, {ID_OR_NAME}"),
        Column(
            "name",
            "name",
            f"artistname itemname, title movietitle booktitle, {ID_OR_NAME}, artists artistnames",
        ),
        MBID,
        extra("tags", "tags", "genres, tag genre, toptags"),
        extra("debuted_at", "debut", DEBUT_HEADINGS),
    ),
    ("artist_id",),
    {"name": Merge()},
    parts=("artists",),
    own_fingerprints=(
        Fingerprint("artists", "artist_id", "artists", ("artists",)),
        Fingerprint("artist_names", "hash(artist_id, name)", "artists", size="count(name)"),
    ),
    in_catalogue=True,
)
LISTENS = Table(
    "listens",
    (
        *(USER, ARTIST, PLAY_COUNT),
        *(
            Column("last_played_at", "time", f"lastplayed, playedat, {TIME_HEADINGS}"),
            *NAMED_ARTIST,
        ),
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
    about="play counts",
    parts=("listens", "times"),
    # Times have fingerprints of their own, since few stages read them.
    own_fingerprints=(
        Fingerprint("listens", "hash(user_id, artist_id, play_count)", "listens", ("listens",)),
        Fingerprint(
            "listen_times",
            "hash(user_id, artist_id, last_played_at)",
            "listens WHERE last_played_at IS NOT NULL",
            ("times",),
        ),
    ),
    is_activity=True,
)
PLAYS = Table(
    "plays",
    (
        *(
            USER,
            ARTIST,
            Column("played_at", "time", f"{PLAYED_AT_HEADINGS}, {TIME_HEADINGS}", True),
        ),
        *(*NAMED_ARTIST, extra("track", "track", TRACK_HEADINGS)),
        extra("ms_played", "milliseconds", "listenms " + duration_headings("ms", "milliseconds")),
        extra("seconds_played", "duration", duration_headings("s", "sec", "secs", "seconds")),
        extra("minutes_played", "minutes", duration_headings("min", "mins", "minutes")),
        extra("verified_mbid", "mbid"),  # the artist's id, where MusicBrainz itself matched it
    ),
    (*_PAIR, "played_at"),
    leave_out={
        PLACEHOLDERS: "artist_id IS NULL AND (is_placeholder(artist_name) "
        f"OR artist_name LIKE '[%]' AND {HAS_SPECIAL_PURPOSE_ID})",
        "rows of totals": "played_at IS NULL AND track IS NULL AND lower(artist_name) = 'total'",
        SKIPS: "least(ms_played / 1000, seconds_played, minutes_played * 60) < 30",
    },
    kind="event",
    about="a run counts each row as one more play",
    parts=("listens", "times"),
    own_fingerprints=(
        Fingerprint("plays", "hash(user_id, artist_id)", "plays", ("listens",)),
        Fingerprint(
            "play_times",
            "hash(user_id, artist_id, played_at)",
            "plays WHERE played_at IS NOT NULL",
            ("times",),
        ),
    ),
    is_activity=True,
)
RATINGS = Table(
    "ratings",
    (
        *(USER, ARTIST),
        Column("rating", "rating", RATING_HEADINGS, required=True),
        *(
            Column("rated_at", "time", f"{TIME_HEADINGS}, unixreviewtime, reviewdate reviewtime"),
            *NAMED_ARTIST,
        ),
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
    parts=("ratings", "times"),
    is_activity=True,
)
TRUST = Table(
    "trust_edges",
    (
        *(replace(USER, headings=TRUSTER_HEADINGS), FRIEND),
        Column("weight", "number", "trust trustvalue sign, value rating score strength"),
    ),
    ("user_id", "friend_id"),
    leave_out={
        "distrust (weight of 0 or less)": "weight <= 0",
        "edges from a user to themselves": "user_id = friend_id",
    },
    about="declared edges only",
    short_name="trust",
    parts=("trust",),
    is_activity=True,
)
TAGS = Table(
    "artist_tags",
    (
        *(replace(ARTIST, headings=f"{ARTIST_ID_HEADINGS}, id"), TAG),
        *(Column("weight", "weight", "count taggings votes, score relevance"), *NAMED_ARTIST),
    ),
    ("artist_id", "tag"),
    {"weight": Merge(_SUM)},
    short_name="tags",
    parts=("tags",),
    in_catalogue=True,
)
DEBUTS = Table(
    "artist_debuts",
    (ARTIST, Column("debuted_at", "debut", required=True)),
    ("artist_id",),
    {"debuted_at": Merge("min({0})", "min({0})")},
    about="imported as a column of `artists`",
    is_importable=False,
    parts=("debuts",),
    in_catalogue=True,
    may_shrink=True,
)
GROUPS = Table(
    "user_groups",
    (USER, GROUP),
    ("user_id", "group_name"),
    about="a user may be in several",
    short_name="groups",
    parts=("groups", "memberships"),
    may_shrink=True,
)
BLOCKED_ARTISTS = Table(
    "blocked_artists",
    (ARTIST, optional(USER), *NAMED_ARTIST),
    _PAIR,
    kind="rule",
    about="no `user_id`: for everyone",
    parts=("blocked_artists",),
)
BLOCKED_FRIENDS = Table(
    "blocked_friends",
    (USER, optional(FRIEND)),
    ("user_id", "friend_id"),
    kind="rule",
    about="no `friend_id`: opted out of inference and suggestions",
    parts=("blocked_friends",),
)
ALIASES = Table(
    "artist_aliases",
    (
        Column("alias_id", "id", "alias duplicateid, from fromid", required=True),
        replace(ARTIST, headings=f"{ARTIST_ID_HEADINGS}, canonicalid canonical artist, to toid"),
    ),
    ("alias_id",),
    {"artist_id": Merge()},
    kind="rule",
    short_name="aliases",
    parts=("aliases",),
)
GROUP_BLOCKS = Table(
    "group_blocks",
    (GROUP, optional(ARTIST), replace(TAG, kind="optional_tag", required=False), *NAMED_ARTIST),
    ("group_name", "artist_id", "tag"),
    fault="CASE WHEN (coalesce(artist_id, artist_mbid, artist_name, artist) IS NULL) = "
    "(tag IS NULL) THEN 'a rule needs an artist or a tag, and not both' END",
    kind="rule",
    about="one of `artist_id` and `tag`",
    check="(artist_id IS NULL) <> (tag IS NULL)",
    parts=("groups",),
    own_fingerprints=(
        Fingerprint(
            "group_blocks", "hash(group_name, artist_id, tag)", "group_blocks", ("groups",)
        ),
        Fingerprint(
            "blocked_tags",
            "hash(artist_id, tag, weight)",
            "artist_tags WHERE lower(trim(tag)) IN "
            "(SELECT lower(trim(tag)) FROM group_blocks WHERE tag IS NOT NULL)",
            ("groups",),
        ),
    ),
    in_catalogue=True,
)

INPUTS = {
    table.name: table
    for table in (
        *(USERS, ARTISTS, LISTENS, PLAYS, RATINGS, TRUST, TAGS, DEBUTS, GROUPS),
        *(BLOCKED_ARTISTS, BLOCKED_FRIENDS, ALIASES, GROUP_BLOCKS),
        *(FEEDBACK, IMPRESSIONS, PROMOTIONS, OUTSIDE_LISTS),
    )
}
