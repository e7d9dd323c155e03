"""What every method of `Recommender` starts from: the project's settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from recsys.config import Config, load_config
from recsys.releases.recovery import recover
from recsys.warehouse.database import Rows
from recsys.warehouse.project import init_project

if TYPE_CHECKING:
    import pandas as pd

Id = str | int
"""Ids are text. A whole number stands for its digits."""


class Project:
    def __init__(
        self,
        config: str | Path = "config.toml",
        overrides: Mapping[str, Any] | None = None,
        *,
        frames: bool = True,
    ) -> None:
        """`overrides` maps names such as `"lists.length"` to values.

        With `frames=False`, small results are `(columns, rows)` and large ones Arrow tables,
        which saves the time that importing pandas takes.
        """
        self.config = load_config(config, overrides)
        self.overrides, self.frames = dict(overrides or {}), frames

    @classmethod
    def init(
        cls, config: str | Path = "config.toml", overrides: Mapping[str, Any] | None = None
    ) -> Self:
        """Open a project, first creating whatever it lacks."""
        init_project(config, overrides)
        return cls(config, overrides)

    def _ready(self) -> Config:
        recover(self.config)
        return self.config

    def _table(self, found: Any) -> "pd.DataFrame":
        """`Rows` or an Arrow table, in the form that the caller chose."""
        if not self.frames:
            return found
        import pandas as pd

        if isinstance(found, Rows):
            return pd.DataFrame(found.rows, columns=found.columns)
        return found.to_pandas()


def as_names(names: Sequence[str]) -> Sequence[str]:
    """A single name stands for a list of one."""
    return [names] if isinstance(names, str) else names
