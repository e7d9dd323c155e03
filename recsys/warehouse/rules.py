"""The operator's blocks, as rows."""

import logging
from dataclasses import dataclass, replace

from recsys.bundled_files import named_sql
from recsys.data.inputs import excluding_tables
from recsys.errors import RecsysError
from recsys.warehouse.aliases import id_of_artist, is_known, resolve_aliases
from recsys.warehouse.database import Connection, literal, run_named, scalar
from recsys.warehouse.forgotten import forgotten_among
from recsys.warehouse.in_force import BLOCKS, define_in_force
from recsys.warehouse.ledgers import claim_stored
from recsys.warehouse.withheld import unblock_placeholder, withheld_artists

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rule:
    """A row of a table of blocks: what is blocked, and for whom. None stands for everyone."""

    table: str
    columns: tuple[str, str]
    subject: str
    other: str | None

    @staticmethod
    def of(
        artist: str | None = None,
        user: str | None = None,
        friend: str | None = None,
        all_friends: bool = False,
        group: str | None = None,
        tag: str | None = None,
    ) -> "Rule":
        if group is not None or tag is not None:
            if user is not None or friend is not None or all_friends:
                raise RecsysError("A rule for a group or a tag takes no user or friend.")
            return Rule._for_group(group, artist, tag)
        if (
            "" not in (artist, user, friend)
            and [artist is not None, friend is not None, all_friends].count(True) == 1
        ):
            if artist is not None:
                return Rule("blocked_artists", ("artist_id", "user_id"), artist, user)
            if user is not None:
                return Rule("blocked_friends", ("user_id", "friend_id"), user, friend)
        raise RecsysError(
            "Give --artist ID, with or without --user ID; or --user ID with --friend ID "
            "or --all-friends; or --group NAME with --artist ID or --tag TAG."
        )

    @staticmethod
    def _for_group(group: str | None, artist: str | None, tag: str | None) -> "Rule":
        if not group or group.isspace():
            raise RecsysError("That rule needs the name of a group: give --group NAME.")
        if artist and tag is None:
            return Rule("group_blocks", ("artist_id", "group_name"), artist, group)
        if tag and not tag.isspace() and artist is None:
            return Rule("group_blocks", ("tag", "group_name"), tag, group)
        raise RecsysError("A rule for a group needs --artist ID or --tag TAG, and not both.")

    @property
    def matches(self) -> str:
        subject, other = self.columns
        stored = "lower(trim(tag))" if subject == "tag" else subject
        same = f"{stored} = $subject AND {other} IS NOT DISTINCT FROM $other"
        mirrored = f" OR {other} = $subject AND {subject} = $other"
        return same + mirrored if self.table == "blocked_friends" else same

    def resolved(self, db: Connection, blocking: bool) -> "Rule":
        """With a tag in lower case, or an artist's name turned into their id. An id comes first."""
        if self.columns[0] == "tag":
            return replace(self, subject=scalar(db, "SELECT lower(trim(?))", [self.subject]))
        if self.columns[0] != "artist_id":
            return self
        resolve_aliases(db)
        listed = f"SELECT EXISTS (FROM {self.table} WHERE artist_id = ?)"
        if not blocking and scalar(db, listed, [self.subject]):
            return self
        found = id_of_artist(db, self.subject, "with_aliases_resolved('artists')")
        return replace(self, subject=found or self.subject)

    def check_ids(self, db: Connection) -> None:
        """Refuse a forgotten user, and warn of what may be mistyped: it may yet arrive."""
        for column, given in zip(self.columns, (self.subject, self.other), strict=True):
            kind = {"artist_id": "artist", "tag": "tag", "group_name": "group"}.get(column, "user")
            if given is None or _exists(db, kind, given):
                continue
            if kind == "user" and forgotten_among(db, f"SELECT {literal(given)}"):
                raise RecsysError("That user has been forgotten, so their id cannot be stored.")
            log.warning(
                "The warehouse has no %s %r yet, so nothing is hidden now. It is blocked "
                "ahead of time: the block holds if one arrives.",
                {"tag": "artist with the tag", "group": "user in the group"}.get(kind, kind),
                given,
            )

    def add(self, db: Connection) -> bool:
        """Whether it was new."""
        sql = f"""
            INSERT INTO {self.table} ({", ".join(self.columns)}) SELECT $subject, $other
            WHERE NOT EXISTS (FROM {self.table} WHERE {self.matches})
        """
        given = {"subject": self.subject, "other": self.other}
        is_new = bool(scalar(db, sql, given))
        claim_stored(db, self.table, self.matches, given)
        return is_new

    def remove(self, db: Connection) -> bool:
        """Whether it was there. A block is lifted whichever of an artist's ids it was made for."""
        subjects = [self.subject]
        if self.columns[0] == "artist_id":
            subjects += [each for (each,) in run_named(db, "rules/ids", subjects).fetchall()]
        sql = f"DELETE FROM {self.table} WHERE {self.matches}"
        lifted = sum(scalar(db, sql, {"subject": each, "other": self.other}) for each in subjects)
        if self.table == "blocked_artists" and self.other is None:
            lifted += unblock_placeholder(db, self.subject)
        return bool(lifted)


class RuleRows:
    """The rules as they stand, with aliases resolved, to be taken to another connection."""

    def __init__(self, warehouse: Connection) -> None:
        from recsys.warehouse.group_rules import GroupRules

        define_in_force(warehouse)
        self.groups = GroupRules.read(warehouse)
        queries = {
            "rule_artists": f"FROM {BLOCKS}",
            "rule_withheld": withheld_artists(warehouse),
            "rule_friends": "FROM blocked_friends",
            "rule_groups": "FROM numbered_groups",
            "rule_aliases": "SELECT alias_id, artist_id FROM resolved_aliases",
            "rule_alias_names": named_sql("rules/alias_names"),
        }
        self.tables = {name: warehouse.sql(sql).to_arrow_table() for name, sql in queries.items()}
        self.tables |= {
            "rule_members": self.groups.members,
            "rule_group_blocks": self.groups.blocked_artists,
        }

    def load_into(self, db: Connection) -> None:
        """As the temporary tables that the audits read."""
        for name, rows in self.tables.items():
            db.register("rule_rows", rows)
            columns = "artist_id, bits::BIT AS bits" if name == "rule_group_blocks" else "*"
            db.execute(f"CREATE TEMP TABLE {name} AS SELECT {columns} FROM rule_rows")
        db.unregister("rule_rows")


def rules_checksum(db: Connection) -> str:
    """It changes when any block, dislike or alias does. Empty if there are none."""
    define_in_force(db)
    tables = ", ".join(
        f"(SELECT {t.fingerprints[0].checksum} FROM {t.name})" for t in excluding_tables()
    )
    found = run_named(db, "rules/checksum", rule_tables=tables, withheld=withheld_artists(db))
    sums = list(found.fetchall()[0])
    return str(sums) if any(sums) else ""


def _exists(db: Connection, kind: str, given: str) -> bool:
    rows = {"tag": "artist_tags WHERE lower(trim(tag))", "group": "user_groups WHERE group_name"}
    if kind in rows:
        return bool(scalar(db, f"SELECT EXISTS (FROM {rows[kind]} = ?)", [given]))
    return is_known(db, given, kind)
