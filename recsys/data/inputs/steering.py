"""The inputs by which listeners and editors steer the lists, and other systems' lists.

Some fingerprints read the views of `sql/rules/in_force.sql`, or `sql/pull/impression_sums.sql`.
"""

from recsys.data.inputs.columns import (
    ARTIST,
    GROUP,
    NAMED_ARTIST,
    TIME_HEADINGS,
    USER,
    optional,
)
from recsys.data.inputs.declaration import Column, Fingerprint, Merge, Table

FEEDBACK_KINDS = ("follow", "like", "skip", "dislike", "clear")

_REPLACED = Merge("arg_max_null({0}, row_order)", updated="new.{0}")
"""The last row's value holds, even an empty one."""

FEEDBACK = Table(
    "feedback",
    (
        *(USER, ARTIST),
        Column("kind", "feedback", "feedback feedbacktype, action reaction, event type", True),
        *(Column("given_at", "time", TIME_HEADINGS), *NAMED_ARTIST),
    ),
    ("user_id", "artist_id", "kind", "given_at"),
    kind="event",
    about="`kind` is `follow`, `like`, `skip`, `dislike` or `clear`",
    check=f"kind IN {FEEDBACK_KINDS}",
    fault=f"CASE WHEN kind NOT IN {FEEDBACK_KINDS} THEN 'kind ' || shown(kind) || "
    f"' is not one of {', '.join(FEEDBACK_KINDS)}' END",
    parts=("feedback",),
    own_fingerprints=(
        Fingerprint(
            "feedback", "hash(user_id, artist_id, kind, given_at)", "feedback", ("feedback",)
        ),
        # The order of the rows can decide which one holds, and their checksum ignores it.
        Fingerprint(
            "likes",
            "hash(user_id, artist_id, kind)",
            "latest_feedback WHERE kind IN ('follow', 'like')",
            ("feedback",),
        ),
        Fingerprint(
            "dislikes", "hash(user_id, artist_id)", "dislikes", ("feedback", "blocked_artists")
        ),
    ),
    may_shrink=True,
)
IMPRESSIONS = Table(
    "impressions",
    (
        *(USER, ARTIST),
        Column(
            "shown_at",
            "time",
            f"seenat viewedat displayedat sentat, {TIME_HEADINGS}",
            required=True,
            needs_time=True,
        ),
        Column("surface", "optional_id", "shelf shelfname, placement"),
        *(Column("position", "optional_rank", "rank, slot pos"), *NAMED_ARTIST),
    ),
    ("user_id", "artist_id", "shown_at", "surface"),
    {"position": Merge("min({0})", "min({0})")},
    kind="event",
    about="`surface` is a shelf's name, or empty for the main list",
    check="isfinite(shown_at)",
    fault="CASE WHEN shown_at IS NULL THEN 'shown_at is missing' END",
    parts=("impressions",),
    own_fingerprints=(
        Fingerprint(
            "impressions",
            "hash(user_id, checksum)",
            "impression_sums",
            ("impressions",),
            size="coalesce(sum(row_count), 0)::BIGINT",
        ),
        # The pull leaves out the impressions that a promotion covers.
        Fingerprint(
            "promoted_impressions",
            "hash(artist_id, shelf, group_name, starts_at, ends_at, user_id)",
            "started_promotions LEFT JOIN user_groups USING (group_name) "
            "WHERE EXISTS (FROM impression_sums)",
            ("impressions",),
        ),
    ),
    may_shrink=True,
)
PROMOTIONS = Table(
    "promotions",
    (
        *(ARTIST, Column("shelf", "optional_id", "shelfname surface"), optional(GROUP)),
        Column("pin_rank", "optional_rank", "pin, rank position"),
        Column("boost", "weight"),
        Column("starts_at", "time", "start starts startat startdate starttime, from validfrom"),
        Column("ends_at", "time", "end ends endat enddate endtime, until to validto validuntil"),
        *NAMED_ARTIST,
    ),
    ("artist_id", "shelf", "group_name", "starts_at"),
    dict.fromkeys(("pin_rank", "boost", "ends_at"), _REPLACED),
    kind="rule",
    about="one of `pin_rank` and `boost`",
    check="(pin_rank IS NULL) <> (boost IS NULL) AND coalesce(boost > 0, true)",
    fault="""CASE
        WHEN (pin_rank IS NULL) = (boost IS NULL)
            THEN 'a promotion needs a pin_rank or a boost, and not both'
        WHEN boost = 0 THEN 'boost must be above 0'
        WHEN ends_at < starts_at THEN 'ends_at is before starts_at' END""",
    parts=("promotions",),
    own_fingerprints=(
        Fingerprint(
            "promotions",
            "hash(artist_id, shelf, group_name, pin_rank, boost, starts_at)",
            "promotions_in_force",
            ("promotions",),
        ),
    ),
)
OUTSIDE_LISTS = Table(
    "outside_lists",
    (
        Column("list_name", "id", "list, system", required=True),
        optional(USER),
        Column("rank", "rank", "position pos", required=True),
        *(ARTIST, *NAMED_ARTIST),
    ),
    ("list_name", "user_id", "rank"),
    {"artist_id": Merge()},
    kind="rule",
    about="another system's lists; no `user_id`: for everyone",
    parts=("outside_lists",),
)
