"""The methods of `Recommender` that try out, measure and tune the models."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from recsys.api.project import Project

if TYPE_CHECKING:
    import pandas as pd

    from recsys.evaluation.tuned_config import Tuning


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

    def report(self, path: str | Path = "report.html", examples: int = 3, **options: Any) -> Path:
        from recsys.evaluation.options import Options
        from recsys.evaluation.report.page import write_report

        return write_report(self._ready(), path, Options(**options), examples)
