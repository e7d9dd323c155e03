"""A stage of the job has two halves: `fit` gives a model, and `score` gives a batch's rows.

A run fits every stage and scores every user. A refresh scores the users who have changed, with the
models that the run kept. Picks score one anonymous user, and a Dask worker the batches it is sent.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from recsys.config.settings import Settings
from recsys.data.batch import UserBatch
from recsys.data.rows import TableRows
from recsys.models.component import Component, Dependencies, Fitter
from recsys.releases.draft import Draft
from recsys.releases.tables import ResultTable
from recsys.warehouse.snapshot import Ids

FittedModel = TypeVar("FittedModel")


@dataclass(frozen=True)
class TrainingData:
    fitter: Fitter
    """It holds the dataset and the settings, and fits each component once for all stages."""
    ids: Ids
    """For naming users and artists in warnings."""
    previous: Callable[[type[Any]], Any] = lambda kind: None
    """Loads a component of that type from the stage's live model, for a warm start. It gives None
    if there is none, if other code fitted it, or if the run is forced."""


@dataclass(frozen=True)
class Fit(Generic[FittedModel]):
    model: FittedModel
    """A frozen dataclass of arrays, numbers and components, which the release keeps."""
    shared_rows: Iterable[TableRows] = ()
    """The rows of the tables that belong to no user, such as a chart."""
    notes: Sequence[str] = ()
    """For the run's record. They must name no user, since erasure does not reach them."""
    accuracy: dict[str, Any] | None = None
    """On held-out rows, if the stage measures the lists that users are shown."""


class Stage(ABC, Generic[FittedModel]):
    """A stage is recomputed when anything changes that it or its components declare."""

    name: ClassVar[str]
    model_type: type[FittedModel]
    tables: ClassVar[tuple[ResultTable, ...]]
    needs: ClassVar[tuple[type[Component], ...]] = ()
    """The components that `fit` asks the fitter for."""
    inputs: ClassVar[tuple[str, ...]] = ()
    """The other inputs that `fit` or `score` read."""
    reads: ClassVar[tuple[str, ...]] = ()
    """The other settings that `fit` reads, as sections or single keys."""
    provides: ClassVar[type[Component] | None] = None
    """A component that later stages need, and that `read_back` rebuilds if this one is skipped."""
    measures_accuracy: ClassVar[bool] = False
    fits_in_background: ClassVar[bool] = False
    """Whether `fit` leaves cores idle, and so should run beside the stages before it."""

    @abstractmethod
    def fit(self, data: TrainingData) -> Fit[FittedModel]: ...

    def score(self, model: FittedModel, batch: UserBatch) -> Iterable[TableRows]:
        """The batch's rows of the users' tables. They must not depend on who else is in it."""
        return ()

    def entries_per_user(self, settings: Settings) -> int:
        """About how many numbers `score` holds for each user, which limits a batch's size."""
        return settings.lists.length

    def tables_for(self, settings: Settings) -> Sequence[ResultTable]:
        """`tables`, for a stage whose declarations depend on the settings."""
        return self.tables

    def needs_for(self, settings: Settings) -> Sequence[type[Component]]:
        """`needs`, for a stage whose components depend on the settings."""
        return self.needs

    def seldom_needs(self, settings: Settings) -> Sequence[type[Component]]:
        """Components that only fallbacks use. They are freed early, and refitted if needed."""
        return ()

    def read_back(self, draft: Draft) -> Component:
        """The component that the stage `provides`, from the tables that were carried over."""
        raise NotImplementedError

    @property
    def scores_users(self) -> bool:
        return any(table.owner == "user_id" for table in self.tables)

    def dependencies(self, settings: Settings, usual_only: bool = False) -> Dependencies:
        seldom = self.seldom_needs(settings) if usual_only else ()
        return Dependencies.of([c for c in self.needs_for(settings) if c not in seldom], settings)
