"""How a table of lists is declared. Writing, audits, blocks and erasure all follow from this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from recsys.warehouse.database import literal

Kind = Literal["user", "artist", "text"]

WRITTEN_BACK = "inferred_trust_edges"
"""The table that the warehouse has a copy of. Its rows name their release, in `run_id`."""
PAPER_TABLES = (
    WRITTEN_BACK,
    "artist_neighbors",
    "artist_reverse_neighbors",
    "predicted_ratings",
    "feltpn_recommendations",
)
"""The papers' results, exact over every edge and artist. They are for analysts, not for users."""


@dataclass(frozen=True)
class ResultTable:
    """Lists of `member`s, one list for each `owner`, or a single one if there is no owner.

    A key or detail whose name ends in `artist_id` names an artist. When that artist is blocked,
    such a key drops its row, and such a detail becomes null.
    """

    name: str
    owner: str | None
    member: str
    score: str
    """Empty if its rows have none."""
    ranked: bool = True
    score_type: str = "FLOAT"
    details: tuple[str, ...] = ()
    """Text columns that follow the score."""
    keys: tuple[str, ...] = ()
    """Text columns between the owner and the rank. The first tells an owner's lists apart."""
    offers_seen: tuple[str, ...] = ()
    """Values of the first key whose lists may hold what the user already knows."""
    volatile: bool = False
    """Whether it may shrink or become empty without the gate holding the run."""

    @staticmethod
    def of_labels(name: str, owner: str | None, member: str, *details: str) -> "ResultTable":
        """A table of text alone, with no ranks or scores."""
        return ResultTable(name, owner, member, "", ranked=False, details=details, volatile=True)

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> "ResultTable":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values.items()
        }
        return ResultTable(**fields)

    @property
    def owner_kind(self) -> Kind:
        return "artist" if self.owner == "artist_id" else "user"

    @property
    def member_kind(self) -> Kind:
        if not self.member.endswith("_id"):
            return "text"
        return "user" if self.member == "friend_id" else "artist"

    @property
    def columns(self) -> dict[str, str]:
        """Each column's SQL type, in the table's order."""
        return {
            **dict.fromkeys([*([self.owner] if self.owner else []), *self.keys], "VARCHAR"),
            **({"rank": "INTEGER"} if self.ranked else {}),
            self.member: "VARCHAR",
            **({self.score: self.score_type} if self.score else {}),
            **dict.fromkeys(self.details, "VARCHAR"),
            **({"run_id": "INTEGER"} if self.name == WRITTEN_BACK else {}),
        }

    @property
    def list_columns(self) -> list[str]:
        """The columns that the rows of one list share."""
        return [column for column in (self.owner, *self.keys[:1]) if column]

    @property
    def names(self) -> dict[str, str]:
        """What fills the placeholders of SQL that is written for any result table."""
        exempt = ", ".join(map(literal, self.offers_seen))
        return {
            "table": self.name,
            "owner": self.owner or "NULL",
            "sublist": self.keys[0] if self.keys else "NULL",
            "member": self.member,
            "score": self.score,
            "owner_kind": self.owner_kind,
            "member_kind": self.member_kind,
            "served": str(self.name not in PAPER_TABLES),
            "offers_seen": f"t.{self.keys[0]} IN ({exempt})" if exempt else "false",
        }

    @property
    def order(self) -> str:
        """The order of the rows on disk, which is what makes a look-up quick."""
        by_score = [f"{self.score} DESC"] if self.score else []
        within = ["rank"] if self.ranked else [*by_score, self.member]
        return ", ".join([*self.list_columns, *within])

    def columns_of(self, kind: Kind) -> list[str]:
        """The owner, key and member columns that hold ids of this kind."""
        sides = (self.owner, self.owner_kind), (self.member, self.member_kind)
        found = [column for column, its_kind in sides if column and its_kind == kind]
        return found + [key for key in self.keys if key.endswith(f"{kind}_id")]

    @property
    def artist_details(self) -> list[str]:
        return [detail for detail in self.details if detail.endswith("artist_id")]


UNVERSIONED_TABLES = {
    table.name: table
    for table in [
        ResultTable("inferred_trust_edges", "user_id", "friend_id", "score", ranked=False),
        ResultTable("artist_neighbors", "artist_id", "neighbor_id", "similarity"),
        ResultTable("artist_reverse_neighbors", "artist_id", "neighbor_id", "similarity"),
        ResultTable("predicted_ratings", "user_id", "artist_id", "rating"),
        ResultTable("feltpn_recommendations", "user_id", "artist_id", "score"),
        ResultTable("friend_suggestions", "user_id", "friend_id", "score"),
        ResultTable(
            "recommendations",
            "user_id",
            "artist_id",
            "score",
            details=("source", "because_artist_id"),
        ),
        ResultTable("popular_artists", None, "artist_id", "listeners", score_type="INTEGER"),
    ]
}
"""The tables of a release of format 0, which does not describe itself. Never change this."""
