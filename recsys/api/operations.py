"""The methods of `Recommender` that run the job and manage its releases."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.api.project import Id, Project, as_names
from recsys.errors import InputError
from recsys.operations import controls
from recsys.releases import exports
from recsys.warehouse import history
from recsys.warehouse.aliases import likely_aliases
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.history import RunRecord
from recsys.warehouse.rules import Rule
from recsys.warehouse.table_files import CsvText

if TYPE_CHECKING:
    import pandas as pd

    from recsys.operations.status import Status


class Operations(Project):
    def run(
        self,
        only: Sequence[str] = (),
        force: bool = False,
        accept: bool = False,
        *,
        preview: bool = False,
        fetch: bool = True,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> RunRecord:
        """Fetch the sources, and run the job. A run that fails or is held raises.

        A `preview` publishes nothing, and keeps its release for `diff` and `promote`. What the gate
        holds it for is in the record's `audits["drift"]`.

        `progress` is called with a stage's name, and how many of its blocks are done, of how many.
        """
        from recsys.operations.monitoring import write_metrics
        from recsys.pipeline.job import run_job
        from recsys.pipeline.plan import Request

        request = Request(as_names(only), force, accept, fetch, "preview" if preview else "run")
        return run_job(self.config, request, progress, write_metrics)

    def refresh(
        self, *, fetch: bool = True, progress: Callable[[str, int, int], None] | None = None
    ) -> RunRecord:
        """Fetch the sources, and rescore the users who have changed, with the live models.

        It raises `RunNeededError` if only a run will do.
        """
        from recsys.operations.monitoring import write_metrics
        from recsys.pipeline.job import run_job
        from recsys.pipeline.plan import Request

        return run_job(self.config, Request(fetch=fetch, kind="refresh"), progress, write_metrics)

    def plan(self, only: Sequence[str] = (), force: bool = False) -> "pd.DataFrame":
        """What `run` would do, and why."""
        from recsys.pipeline.plan import Request
        from recsys.pipeline.pulling import plan_job

        return self._table(plan_job(self._ready(), Request(as_names(only), force)).rows())

    def export(
        self,
        tables: Sequence[str] = (),
        folder: str | Path | None = None,
        format: exports.Format | None = None,
        csv_text: CsvText | None = None,
    ) -> list[Path]:
        return exports.export_tables(self._ready(), as_names(tables), folder, format, csv_text)

    def status(self) -> "Status":
        from recsys.operations.status import read_status

        return read_status(self._ready())

    def runs(self, limit: int = 20) -> "pd.DataFrame":
        return self._table(history.recent_runs(self._ready(), limit))

    def run_details(self, run_id: int) -> dict[str, Any]:
        """All that is recorded of one run, with its stages."""
        return history.stored_run(self._ready(), run_id)

    def backup(self, folder: str | Path) -> None:
        """Copy the warehouse, the releases and the settings into a folder, and check the copy."""
        from recsys.operations.backup import back_up

        back_up(self.config, Path(folder).expanduser())

    def restore(self, folder: str | Path, accept: bool = False) -> int | None:
        """Go back to a backup, keeping the erasures and rules since. Returns its live release.

        If no record of those erasures is found, it raises `HeldError` unless `accept` is set.
        """
        from recsys.operations.backup import restore

        return restore(self.config, Path(folder).expanduser(), accept)

    def diff(self, first: int | None = None, second: int | None = None) -> "pd.DataFrame":
        """What differs between two releases: by default, the live one and the newest preview.

        One release is compared with the live one.
        """
        from recsys.queries.diff import diff

        return self._table(diff(self._ready(), first, second))

    def promote(self, run_id: int | None = None, accept: bool = False) -> int:
        """Make a preview live, by default the newest, and return its number.

        If the gate held it, or another release has gone live since, it raises `HeldError` unless
        `accept` is set.
        """
        from recsys.operations.promotion import promote

        return promote(self.config, run_id, accept)

    def rollback(self, run_id: int | None = None) -> int:
        """Restore a kept release, and return its number."""
        return controls.rollback(self.config, run_id)

    def block(
        self,
        *,
        artist: Id | None = None,
        user: Id | None = None,
        friend: Id | None = None,
        all_friends: bool = False,
        group: Id | None = None,
        tag: str | None = None,
    ) -> bool:
        """`artist` is an id or a name. Returns whether the block is new."""
        rule = _rule(artist, user, friend, all_friends, group, tag)
        return controls.set_rule(self.config, rule, True)

    def unblock(
        self,
        *,
        artist: Id | None = None,
        user: Id | None = None,
        friend: Id | None = None,
        all_friends: bool = False,
        group: Id | None = None,
        tag: str | None = None,
    ) -> bool:
        """Returns whether there was such a block."""
        rule = _rule(artist, user, friend, all_friends, group, tag)
        return controls.set_rule(self.config, rule, False)

    def merge(self, alias: Id, artist: Id) -> bool:
        """Make one artist an alias of another, each by id or name. Returns whether that is new."""
        return controls.merge(self.config, str(alias), str(artist))

    def unmerge(self, alias: Id) -> bool:
        """Returns whether there was such an alias."""
        return controls.unmerge(self.config, str(alias))

    def suggest_merges(self) -> "pd.DataFrame":
        """Pairs of artists that may be one, by name and audience, the weightiest first."""
        with open_warehouse(self._ready(), read_only=True) as db:
            return self._table(likely_aliases(db))

    def forget(self, user: Id | Iterable[Id]) -> int:
        """Erase a user, or many in one pass, for good and without asking.

        Returns whether the warehouse knew the user, or how many of the users it knew.
        """
        if isinstance(user, str) or not isinstance(user, Iterable):
            return bool(controls.forget(self.config, [str(user)]))
        users = list(user)
        # A table would give its headings, and a float or None would give the wrong text.
        if hasattr(user, "columns") or any(isinstance(u, float | bytes | None) for u in users):
            raise InputError("Give one column of ids, as text or whole numbers, with none missing.")
        return controls.forget(self.config, [str(each) for each in users])


def _rule(
    artist: Id | None,
    user: Id | None,
    friend: Id | None,
    all_friends: bool,
    group: Id | None,
    tag: str | None,
) -> Rule:
    artist, user, friend, group, tag = (
        None if given is None else str(given) for given in (artist, user, friend, group, tag)
    )
    return Rule.of(artist, user, friend, all_friends, group, tag)
