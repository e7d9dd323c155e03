"""The tables of a release, described once for the writer, the audits, the rules and erasure."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["user", "artist"]


@dataclass(frozen=True)
class ResultTable:
    """Lists of `member`s, one list for each `owner`, or a single one if there is no owner."""

    name: str
    owner: str | None
    member: str
    score: str
    ranked: bool = True
    score_type: str = "FLOAT"
    details: tuple[str, ...] = ()
    """Text columns that follow the score."""

    @property
    def owner_kind(self) -> Kind:
        return "artist" if self.owner == "artist_id" else "user"

    @property
    def member_kind(self) -> Kind:
        return "user" if self.member == "friend_id" else "artist"

    @property
    def names(self) -> dict[str, str]:
        """What fills the placeholders of SQL that is written for any result table."""
        return {
            "table": self.name,
            "owner": self.owner or "NULL",
            "member": self.member,
            "score": self.score,
            "owner_kind": self.owner_kind,
            "member_kind": self.member_kind,
        }

    @property
    def order(self) -> str:
        """The order of the rows on disk, which is what makes a look-up quick."""
        within = "rank" if self.ranked else f"{self.score} DESC, {self.member}"
        return f"{self.owner}, {within}" if self.owner else within

    def columns_of(self, kind: Kind) -> list[str]:
        """Its owner and member columns that hold ids of this kind."""
        sides = (self.owner, self.owner_kind), (self.member, self.member_kind)
        return [column for column, its_kind in sides if column and its_kind == kind]


RESULT_TABLES = {
    table.name: table
    for table in [
        ResultTable("inferred_trust_edges", "user_id", "friend_id", "score", ranked=False),
        ResultTable("artist_neighbors", "artist_id", "neighbor_id", "similarity"),
        ResultTable("artist_reverse_neighbors", "artist_id", "neighbor_id", "similarity"),
        ResultTable("predicted_ratings", "user_id", "artist_id", "rating"),
        ResultTable("feltpn_recommendations", "user_id", "artist_id", "score"),
        ResultTable("friend_suggestions", "user_id", "friend_id", "score"),
        ResultTable("recommendations", "user_id", "artist_id", "score"),
        ResultTable("popular_artists", None, "artist_id", "listeners"),
    ]
}
PUBLISHED_TABLES = [*RESULT_TABLES, "artists", "release"]
