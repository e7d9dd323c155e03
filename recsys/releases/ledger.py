"""The warehouse's record of the releases, which outlives the loss of any of their files.

A release is `staged` until it is first committed, and then `live`, `kept` or `rolled_back`.
Renaming the published file makes one live. The ledger follows, and is asked if that file is lost.
"""

from recsys.releases.manifest import Manifest
from recsys.warehouse.database import Connection, scalar, transaction


class Ledger:
    def __init__(self, warehouse: Connection) -> None:
        self.db = warehouse

    def states(self) -> dict[int, str]:
        return dict(self.db.execute("SELECT run_id, state FROM release_ledger").fetchall())

    def manifest(self, run_id: int | None) -> Manifest | None:
        text = scalar(self.db, "SELECT manifest FROM release_ledger WHERE run_id = ?", [run_id])
        return Manifest.from_json(text) if text else None

    def live_id(self) -> int | None:
        return next((n for n, state in self.states().items() if state == "live"), None)

    def undone_id(self) -> int | None:
        """The newest release that was rolled back, unless a later one has been published."""
        live = self.live_id() or 0
        undone = [n for n, state in self.states().items() if state == "rolled_back" and n > live]
        return max(undone, default=None)

    def add(self, manifest: Manifest, state: str) -> None:
        row = [manifest.run_id, state, manifest.to_json()]
        self.db.execute("INSERT INTO release_ledger VALUES (?, ?, ?)", row)

    def set_live(self, run_id: int) -> None:
        self.db.execute(
            """
            UPDATE release_ledger SET state = CASE
                WHEN run_id = $live THEN 'live'
                WHEN state = 'staged' THEN state
                WHEN run_id > $live AND run_id <= $before THEN 'rolled_back'
                WHEN state = 'live' THEN 'kept'
                ELSE state END
            """,
            {"live": run_id, "before": self.live_id() or 0},
        )

    def keep_only(self, run_ids: list[int]) -> None:
        """Drop the other releases, except those that the gate compares with."""
        if gone := set(self.states()) - {*run_ids, self.live_id(), self.undone_id()}:
            with transaction(self.db):
                for table in "release_ledger", "input_samples":
                    self.db.execute(f"DELETE FROM {table} WHERE run_id IN ?", [sorted(gone)])
