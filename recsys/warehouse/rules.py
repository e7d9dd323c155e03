"""The operator's block lists, as rows."""

import logging
from dataclasses import dataclass, replace

from recsys.bundled_files import named_sql
from recsys.errors import RecsysError
from recsys.warehouse.database import Connection, literal, scalar
from recsys.warehouse.forgotten import forgotten_among

log = logging.getLogger(__name__)

RULE_COLUMNS = {
    "blocked_artists": ("artist_id", "user_id"),
    "blocked_friends": ("user_id", "friend_id"),
}


@dataclass(frozen=True)
class Rule:
    """A row of `blocked_artists` or `blocked_friends`. Without `other` it holds for everyone."""

    table: str
    subject: str
    other: str | None

    @staticmethod
    def of(
        artist: str | None = None,
        user: str | None = None,
        friend: str | None = None,
        all_friends: bool = False,
    ) -> "Rule":
        if (
            "" not in (artist, user, friend)
            and [artist is not None, friend is not None, all_friends].count(True) == 1
        ):
            if artist is not None:
                return Rule("blocked_artists", artist, user)
            if user is not None:
                return Rule("blocked_friends", user, friend)
        raise RecsysError(
            "Give --artist ID, with or without --user ID; or --user ID with --friend ID "
            "or --all-friends."
        )

    @property
    def matches(self) -> str:
        subject, other = RULE_COLUMNS[self.table]
        same = f"{subject} = $subject AND {other} IS NOT DISTINCT FROM $other"
        mirrored = f" OR {other} = $subject AND {subject} = $other"
        return same + mirrored if self.table == "blocked_friends" else same

    def resolved(self, db: Connection, blocking: bool) -> "Rule":
        """With an artist's name turned into their id. An id comes first, as in look-ups."""
        if self.table != "blocked_artists" or is_known(db, self.subject, "artist"):
            return self
        listed = "SELECT EXISTS (FROM blocked_artists WHERE artist_id = ?)"
        if not blocking and scalar(db, listed, [self.subject]):
            return self
        sql = "SELECT DISTINCT artist_id FROM artists WHERE lower(name) = lower(?) ORDER BY 1"
        named = [artist_id for (artist_id,) in db.execute(sql, [self.subject]).fetchall()]
        if len(named) > 1:
            raise RecsysError(
                f"Several artists are called {self.subject!r}. Give an id: {', '.join(named)}."
            )
        if named:
            log.info("%r is the artist with the id %s.", self.subject, named[0])
        return replace(self, subject=named[0]) if named else self

    def check_ids(self, db: Connection) -> None:
        """Refuse a forgotten user, and warn of an id that may be mistyped: it may yet arrive."""
        for column, given in zip(RULE_COLUMNS[self.table], (self.subject, self.other), strict=True):
            kind = "artist" if column == "artist_id" else "user"
            if given is None or is_known(db, given, kind):
                continue
            if kind == "user" and forgotten_among(db, f"SELECT {literal(given)}"):
                raise RecsysError("That user has been forgotten, so their id cannot be stored.")
            log.warning(
                "The warehouse has no %s %r yet, so nothing is hidden now. That id is blocked "
                "ahead of time: the block holds if one arrives.",
                kind,
                given,
            )

    def add(self, db: Connection) -> bool:
        """Whether it was new."""
        sql = f"""
            INSERT INTO {self.table} SELECT $subject, $other
            WHERE NOT EXISTS (FROM {self.table} WHERE {self.matches})
        """
        return bool(scalar(db, sql, {"subject": self.subject, "other": self.other}))

    def remove(self, db: Connection) -> bool:
        """Whether it was there."""
        sql = f"DELETE FROM {self.table} WHERE {self.matches}"
        return bool(scalar(db, sql, {"subject": self.subject, "other": self.other}))


class RuleRows:
    """The block lists as they stand, to be taken to another connection."""

    def __init__(self, warehouse: Connection) -> None:
        self.tables = {
            name: warehouse.sql(f"FROM {name}").to_arrow_table() for name in RULE_COLUMNS
        }

    def load_into(self, db: Connection) -> None:
        for name, rows in self.tables.items():
            db.register("rule_rows", rows)
            db.execute(f"CREATE TEMP TABLE {name} AS FROM rule_rows")
        db.unregister("rule_rows")


def rules_checksum(db: Connection) -> str:
    """It changes when any block does, however that is done. Empty if there are none."""
    sums = [
        scalar(db, f"SELECT sum(hash(hash({', '.join(columns)}))) FROM {table}")
        for table, columns in RULE_COLUMNS.items()
    ]
    return str(sums) if any(sums) else ""


def is_known(db: Connection, given_id: str, kind: str = "user") -> bool:
    """Whether any input mentions this user or artist."""
    ids = named_sql(f"pull/all_{kind}_ids")
    return bool(scalar(db, f"SELECT EXISTS (FROM ({ids}) AS ids(id) WHERE id = ?)", [given_id]))
