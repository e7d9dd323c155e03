"""The warehouse's record of the releases, which outlives the loss of any of their files.

A release is `staged` until it is first committed, and then `live`, `kept` or `rolled_back`.
Renaming the published file makes one live. The ledger follows, and is asked if that file is lost.
A preview is a release that stays `staged` until it is promoted.
"""

from dataclasses import replace

from recsys.errors import RecsysError
from recsys.releases.manifest import Manifest
from recsys.warehouse.database import Connection, run_named, scalar, transaction
from recsys.warehouse.history import mark_promoted


class Ledger:
    def __init__(self, warehouse: Connection) -> None:
        self.db = warehouse

    def states(self) -> dict[int, str]:
        """In the order in which the releases first went live, which a late promotion makes differ
        from that of their numbers."""
        return {n: state for n, state, _ in run_named(self.db, "history/ledger").fetchall()}

    def published_ids(self) -> list[int]:
        """Those that are or have been live, in that order."""
        return [n for n, state in self.states().items() if state != "staged"]

    def preview_ids(self) -> list[int]:
        """Those that wait to be promoted, oldest first."""
        staged = [self.manifest(n) for n, state in self.states().items() if state == "staged"]
        return [manifest.run_id for manifest in staged if manifest and manifest.preview]

    def newest_preview(self, kept_ids: list[int]) -> int:
        if not (previews := [n for n in self.preview_ids() if n in kept_ids]):
            raise RecsysError("There is no preview. `recsys run --preview` builds one.")
        return previews[-1]

    def objections(self, run_id: int) -> list[str]:
        """The reasons why a preview is not promoted unless they are accepted."""
        manifest, live, order = self.manifest(run_id), self.live_id(), list(self.states())
        if not manifest or not manifest.preview:
            return []
        since = [n for n in self.published_ids() if order.index(n) > order.index(run_id)]
        since += [live] if live and live != manifest.previous_run_id else []
        held: list[str] = manifest.preview["held"]
        return held + [
            f"release {other} has gone live since the preview was built and checked, so the "
            "preview may be stale (build it again with `recsys run --preview`)"
            for other in since[-1:]
        ]

    def manifest(self, run_id: int | None) -> Manifest | None:
        text = scalar(self.db, "SELECT manifest FROM release_ledger WHERE run_id = ?", [run_id])
        return Manifest.from_json(text) if text else None

    def live_id(self) -> int | None:
        return next((n for n, state in self.states().items() if state == "live"), None)

    def undone_id(self) -> int | None:
        """The newest release that was rolled back, unless a later one has been published."""
        states = self.states()
        last = [n for n, state in states.items() if state in ("live", "rolled_back")][-1:]
        return next((n for n in last if states[n] == "rolled_back"), None)

    def add(self, manifest: Manifest, state: str) -> None:
        row = [manifest.run_id, state, manifest.to_json()]
        self.db.execute("INSERT INTO release_ledger VALUES (?, ?, ?)", row)

    def set_live(self, run_id: int) -> None:
        """Going back to an earlier release marks those since as rolled back. Call it in a
        transaction."""
        before = self.live_id()
        if run_id in self.preview_ids() and (manifest := self.manifest(run_id)):
            self._note_promotion(manifest)
        order = self.published_ids()
        undone = []
        if before and run_id in order:
            undone = order[order.index(run_id) + 1 : order.index(before) + 1]
        self.db.execute(
            """
            UPDATE release_ledger SET state = CASE
                WHEN run_id = $live THEN 'live'
                WHEN list_contains($undone, run_id) THEN 'rolled_back'
                WHEN state = 'live' THEN 'kept'
                ELSE state END
            """,
            {"live": run_id, "undone": undone},
        )

    def _note_promotion(self, manifest: Manifest) -> None:
        """Place a preview after every other release, and the live one directly before it."""
        *_, (_, _, (number, promotions)) = run_named(self.db, "history/ledger").fetchall()
        preview = (manifest.preview or {}) | {"position": [number, promotions + 1]}
        promoted = replace(manifest, previous_run_id=self.live_id(), preview=preview)
        sql = "UPDATE release_ledger SET manifest = ? WHERE run_id = ?"
        self.db.execute(sql, [promoted.to_json(), manifest.run_id])
        mark_promoted(self.db, manifest.run_id)

    def keep_only(self, run_ids: list[int]) -> None:
        """Drop the other releases, except those that the gate compares with."""
        if gone := set(self.states()) - {*run_ids, self.live_id(), self.undone_id()}:
            with transaction(self.db):
                for table in "release_ledger", "input_samples":
                    self.db.execute(f"DELETE FROM {table} WHERE run_id IN ?", [sorted(gone)])
