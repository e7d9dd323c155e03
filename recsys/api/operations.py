"""The methods of `Recommender` that run the job and manage its releases."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from recsys.api.project import Id, Project, as_names
from recsys.operations.status import Status, read_status
from recsys.pipeline import operations
from recsys.releases import exports
from recsys.warehouse import history
from recsys.warehouse.history import RunRecord
from recsys.warehouse.rules import Rule
from recsys.warehouse.table_files import CsvText

if TYPE_CHECKING:
    import pandas as pd


class Operations(Project):
    def run(self, only: Sequence[str] = (), force: bool = False, accept: bool = False) -> RunRecord:
        """Run the job. A run that fails or is held raises."""
        from recsys.pipeline.job import run_job
        from recsys.pipeline.plan import Request

        return run_job(self.config, Request(as_names(only), force, accept))

    def plan(self, only: Sequence[str] = (), force: bool = False) -> "pd.DataFrame":
        """What `run` would do, and why."""
        from recsys.pipeline.job import plan_job
        from recsys.pipeline.plan import Request

        return self._table(plan_job(self._ready(), Request(as_names(only), force)).rows())

    def export(
        self,
        tables: Sequence[str] = (),
        folder: str | Path | None = None,
        format: exports.Format | None = None,
        csv_text: CsvText | None = None,
    ) -> list[Path]:
        return exports.export_tables(
            self._ready(), as_names(tables), Path(folder) if folder else None, format, csv_text
        )

    def status(self) -> Status:
        return read_status(self._ready())

    def runs(self, limit: int = 20) -> "pd.DataFrame":
        return self._table(history.recent_runs(self._ready(), limit))

    def rollback(self, run_id: int | None = None) -> int:
        """Restore a kept release, and return its number."""
        return operations.rollback(self.config, run_id)

    def block(
        self,
        *,
        artist: Id | None = None,
        user: Id | None = None,
        friend: Id | None = None,
        all_friends: bool = False,
    ) -> bool:
        """Returns whether the block is new."""
        return operations.set_rule(self.config, _rule(artist, user, friend, all_friends), True)

    def unblock(
        self,
        *,
        artist: Id | None = None,
        user: Id | None = None,
        friend: Id | None = None,
        all_friends: bool = False,
    ) -> bool:
        """Returns whether there was such a block."""
        return operations.set_rule(self.config, _rule(artist, user, friend, all_friends), False)

    def forget(self, user: Id) -> bool:
        """Erase a user for good, without asking. Returns whether the warehouse knew them."""
        return operations.forget(self.config, str(user))


def _rule(artist: Id | None, user: Id | None, friend: Id | None, all_friends: bool) -> Rule:
    artist_id, user_id, friend_id = (
        None if given is None else str(given) for given in (artist, user, friend)
    )
    return Rule.of(artist_id, user_id, friend_id, all_friends)
