"""The Python API: what the command line does, with DataFrames in and out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow as pa

from recsys.config import Config, load_config
from recsys.errors import InputError
from recsys.pipeline import operations
from recsys.pipeline.recovery import recover
from recsys.pipeline.status import Status, read_status
from recsys.storage import exports, history, importing, lookups
from recsys.storage.database import Rows
from recsys.storage.history import RunRecord
from recsys.storage.importing import ImportOptions, ImportSummary
from recsys.storage.project import init_project
from recsys.storage.rules import Rule
from recsys.storage.table_files import CsvText

if TYPE_CHECKING:
    from recsys.evaluation.tuned_config import Tuning

Id = str | int
"""Ids are text. A whole number stands for its digits."""


class Recommender:
    """One project: its config file, warehouse and releases. It holds no file open between calls.

    >>> recommender = Recommender.init("music/config.toml")
    >>> recommender.import_frame("listens", listens)
    >>> recommender.run()
    >>> recommender.recommend("42")

    Every expected failure is a `RecsysError`. Progress goes to the logger named `recsys`.
    """

    def __init__(
        self, config: str | Path = "config.toml", overrides: Mapping[str, Any] | None = None
    ) -> None:
        """`overrides` maps names such as `"lists.length"` to values."""
        self.config = load_config(config, overrides)

    @classmethod
    def init(
        cls, config: str | Path = "config.toml", overrides: Mapping[str, Any] | None = None
    ) -> Self:
        """Open a project, first creating whatever it lacks."""
        init_project(config, overrides)
        return cls(config, overrides)

    def import_files(
        self, table: str, paths: str | Path | Iterable[str | Path], **options: Any
    ) -> ImportSummary:
        """`options` are the fields of `ImportOptions`, such as `mode="replace"`."""
        return importing.import_files(self._ready(), table, paths, ImportOptions(**options))

    def import_frame(self, table: str, frame: Any, **options: Any) -> ImportSummary:
        """Import a pandas DataFrame or an Arrow table."""
        return importing.import_frame(self._ready(), table, frame, ImportOptions(**options))

    def import_query(self, table: str, database: Any, query: Any, **options: Any) -> ImportSummary:
        """Import from an SQLAlchemy URL or engine, by SQL text or a statement."""
        return importing.import_query(
            self._ready(), table, database, query, ImportOptions(**options)
        )

    def run(self, only: Sequence[str] = (), force: bool = False, accept: bool = False) -> RunRecord:
        """Run the job. A run that fails or is held raises."""
        from recsys.pipeline.job import run_job
        from recsys.pipeline.plan import Request

        return run_job(self.config, Request(_names(only), force, accept))

    def plan(self, only: Sequence[str] = (), force: bool = False) -> pd.DataFrame:
        """What `run` would do, and why."""
        from recsys.pipeline.job import plan_job
        from recsys.pipeline.plan import Request

        return _frame(plan_job(self._ready(), Request(_names(only), force)).rows())

    def recommend(self, user: Id) -> pd.DataFrame:
        return _frame(lookups.recommend(self._ready(), str(user)))

    def similar(self, artist: Id, reverse: bool = False) -> pd.DataFrame:
        return _frame(lookups.similar(self._ready(), str(artist), reverse))

    def friends(self, user: Id) -> pd.DataFrame:
        return _frame(lookups.friends(self._ready(), str(user)))

    def explain(self, user: Id, artist: Id) -> pd.DataFrame:
        from recsys.pipeline import answers

        return _frame(answers.explain(self._ready(), str(user), str(artist)))

    def predict(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """A rating for each row of a frame with `user_id` and `artist_id`, in the same order."""
        from recsys.pipeline import answers

        return answers.predict(self._ready(), _id_pairs(pairs)).to_pandas()

    def sql(self, query: str, parameters: Any = None, warehouse: bool = False) -> pd.DataFrame:
        """One read-only query on the published results, or on the warehouse."""
        return lookups.run_query(self._ready(), query, parameters, warehouse).to_pandas()

    def export(
        self,
        tables: Sequence[str] = (),
        folder: str | Path | None = None,
        format: exports.Format | None = None,
        csv_text: CsvText | None = None,
    ) -> list[Path]:
        return exports.export_tables(
            self._ready(), _names(tables), Path(folder) if folder else None, format, csv_text
        )

    def status(self) -> Status:
        return read_status(self._ready())

    def runs(self, limit: int = 20) -> pd.DataFrame:
        return _frame(history.recent_runs(self._ready(), limit))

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

    def evaluate(self, kind: str, **options: Any) -> pd.DataFrame:
        """Score `links`, `lists` or `ratings`, with options such as `models` and `repeats`."""
        from recsys.evaluation.options import Options
        from recsys.evaluation.scoring import evaluate

        return evaluate(self._ready(), kind, Options(**options))

    def tune(self, seconds: float = 60, write: bool = False, **options: Any) -> "Tuning":
        from recsys.evaluation.options import Options
        from recsys.evaluation.tuned_config import tune

        return tune(self._ready(), seconds, Options(**options), write=write)

    def report(self, path: str | Path = "report.html", examples: int = 3, **options: Any) -> Path:
        from recsys.evaluation.options import Options
        from recsys.evaluation.report.page import write_report

        return write_report(self._ready(), path, Options(**options), examples)

    def _ready(self) -> Config:
        recover(self.config)
        return self.config


def _frame(found: Rows) -> pd.DataFrame:
    return pd.DataFrame(found.rows, columns=found.columns)


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _rule(artist: Id | None, user: Id | None, friend: Id | None, all_friends: bool) -> Rule:
    artist_id, user_id, friend_id = (
        None if given is None else str(given) for given in (artist, user, friend)
    )
    return Rule.of(artist_id, user_id, friend_id, all_friends)


def _id_pairs(pairs: pd.DataFrame) -> pa.Table:
    columns = {}
    for name in "user_id", "artist_id":
        if name not in pairs or pairs[name].isna().any() or pairs[name].dtype.kind == "f":
            raise InputError(
                f"The pairs need a column {name} of text or whole numbers, with no gaps."
            )
        columns[name] = pa.array(pairs[name].astype(str), pa.string())
    return pa.table(columns)
