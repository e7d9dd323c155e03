"""The methods of `Recommender` that measure and tune the models."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.api.project import Project

if TYPE_CHECKING:
    import pandas as pd

    from recsys.evaluation.tuned_config import Tuning


class Evaluation(Project):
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
