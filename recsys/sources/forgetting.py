"""Records the users that a source with `table = "forget"` lists. Erasure then removes them."""

from recsys.config.connections import FORGET
from recsys.data.inputs import ids_query
from recsys.importing.gathering import register
from recsys.importing.summary import ImportSummary
from recsys.sources.pulling import Delivery
from recsys.warehouse.database import Connection
from recsys.warehouse.forgotten import forgotten_among, remember_forgotten

MOST_USERS, MOST_SHARE = 100, 0.1
"""Erasing more than both needs `accept`: nothing brings an erased user back."""


class Forgetting:
    """Stores one such source's delivery, in the caller's transaction."""

    def __init__(self, accept: bool) -> None:
        self.accept = accept
        self.held: list[str] = []

    def store(self, db: Connection, name: str, delivery: Delivery) -> ImportSummary:
        summary, listed = ImportSummary(FORGET), set[str]()
        for staged, _ in delivery.parts:
            summary.include(staged.summary)
            if staged.inputs:
                found = db.sql(f"SELECT DISTINCT user_id FROM ({staged.rows})").fetchall()
                listed.update(user_id for (user_id,) in found)
        register(db, "listed", ["user_id"], [(user_id,) for user_id in listed])
        new = listed - set(forgotten_among(db, "FROM listed"))
        summary.unchanged = len(listed) - len(new)
        summary.merged = summary.read - summary.rejected - len(listed)
        if len(new) > MOST_USERS and not self.accept and self._holds(db, name):
            summary.left_out["held until --accept"] = len(new)
        elif new:
            remember_forgotten(db, sorted(new))
            summary.added = len(new)
        return summary

    def _holds(self, db: Connection, name: str) -> bool:
        """Listed users that the warehouse never had, or has erased, do not count."""
        users = f"SELECT DISTINCT user_id FROM ({ids_query('user')}) AS ids(user_id)"
        counts = f"SELECT count(*), count(*) FILTER (user_id IN (FROM listed)) FROM ({users})"
        [(everyone, erased)] = db.sql(counts).fetchall()
        is_held = bool(erased > MOST_USERS and erased > MOST_SHARE * everyone)
        if is_held:
            self.held.append(
                f"The source {name} would erase {erased:,} of {everyone:,} users. It erased none."
            )
        return is_held
