"""What a stage of the job declares, and what it is handed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array
from recsys.kernels.engine import Engine
from recsys.models.component import Component, Dependencies, Fitter
from recsys.models.ranker import Ranker, rank_blocks
from recsys.releases.artifacts import Artifact
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable


@dataclass(frozen=True)
class Outcome:
    """What a stage gives back, besides the tables that it writes into the draft."""

    note: str | None = None
    artifacts: Mapping[str, Artifact] = field(default_factory=dict)
    accuracy: dict[str, Any] | None = None


@dataclass(frozen=True)
class Stage:
    """A stage is recomputed when anything changes that it or its components read."""

    compute: Callable[..., Outcome]
    """Takes a `Fitter`, the `Draft`, and what `learn` gave, if there is one."""
    tables: tuple[ResultTable, ...]
    components: Sequence[type[Component]] | Callable[[Settings], Sequence[type[Component]]] = ()
    """Those that it fits."""
    seldom_fitted: Callable[[Settings], Sequence[type[Component]]] = lambda settings: ()
    """Those of them that it needs too seldom for their parts to be kept in memory until then."""
    inputs: tuple[str, ...] = ()
    """What it reads besides: parts of the dataset, or tables of the warehouse."""
    settings: tuple[str, ...] = ()
    """The settings that it reads besides, as sections or single keys."""
    publishes: type[Component] | None = None
    """The component that its tables hold whole, if any."""
    read_back: Callable[[Draft], Component] | None = None
    """Rebuilds that component from the tables, when a later stage needs it and this is skipped."""
    learn: Callable[[Fitter, Path | None], Any] | None = None
    """A first part that writes nothing, and so may run beside earlier stages. It is given the live
    release's folder, unless the run is forced."""

    @property
    def name(self) -> str:
        return self.compute.__name__

    def dependencies(self, settings: Settings, usual_only: bool = False) -> Dependencies:
        own = self.components(settings) if callable(self.components) else self.components
        seldom = self.seldom_fitted(settings) if usual_only else ()
        return Dependencies.of([kind for kind in own if kind not in seldom], settings)


def write_lists(
    draft: Draft,
    table: str,
    ranker: Ranker,
    users: Array,
    excluded: Exclusions,
    length: int,
    engine: Engine,
) -> None:
    """Write a list for each user where `users` is not 0."""
    rows = np.flatnonzero(users).astype(np.int32)
    draft.write(table, rank_blocks(ranker, rows, excluded, length, engine))
