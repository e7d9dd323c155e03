"""The methods of `Recommender` that try out, measure and tune the models."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from recsys.api.project import Project
from recsys.errors import InputError
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.outcome_history import NO_EXPERIMENT, recent_outcomes, why_no_outcomes

if TYPE_CHECKING:
    import pandas as pd

    from recsys.evaluation.tuned_config import Tuning

log = logging.getLogger(__name__)


class Evaluation(Project):
    @classmethod
    def demo(
        cls,
        folder: str | Path = "recsys-demo",
        users: int = 1500,
        overrides: Mapping[str, Any] | None = None,
        *,
        frames: bool = True,
    ) -> Self:
        """Open a project that holds an invented music service, ready to `run`."""
        from recsys.warehouse.sample_data import demo_project

        config = demo_project(Path(folder).expanduser(), users, overrides or {})
        return cls(config.path, overrides, frames=frames)

    def evaluate(self, kind: str, **options: Any) -> "pd.DataFrame":
        """Score `links`, `lists` or `ratings`, with options such as `models` and `repeats`."""
        from recsys.evaluation.options import Options
        from recsys.evaluation.scoring import evaluate

        return evaluate(self._ready(), kind, Options(**options))

    def tune(self, seconds: float = 60, write: bool = False, **options: Any) -> "Tuning":
        """Search for better settings, among those that were not given as overrides."""
        from recsys.evaluation.options import Options
        from recsys.evaluation.tuned_config import tune

        return tune(self._ready(), seconds, Options(**options), self.overrides, write)

    def outcomes(self, limit: int = 20) -> "pd.DataFrame":
        """How many listed artists were then played, for the latest `limit` releases.

        There is a row for each release, shelf and source. `shown` and `shown_played` need
        impressions. `lift` is no measure of the lists' effect: only an experiment gives that.
        """
        if limit < 1:
            raise InputError(f"limit cannot be {limit}: give 1 or more.")
        with open_warehouse(self._ready(), read_only=True) as db:
            found = recent_outcomes(db, limit)
            log.info(NO_EXPERIMENT if found.rows else why_no_outcomes(db))
        return self._table(found)

    def experiment(self, name: str | None = None) -> "pd.DataFrame":
        """A row for each variant and metric of one experiment, or of all that have been live."""
        from recsys.experiments.results import result_rows

        config = self._ready()
        with open_warehouse(config, read_only=True) as db:
            found = result_rows(db, name, config.settings.experiments)
        return self._table(found)

    def report(self, path: str | Path = "report.html", examples: int = 3, **options: Any) -> Path:
        from recsys.evaluation.options import Options
        from recsys.evaluation.report.page import write_report

        return write_report(self._ready(), path, Options(**options), examples)
