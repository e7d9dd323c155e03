"""The fitted model of a home page, and the pages of a batch of users while they are being made."""

from dataclasses import dataclass, field

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.listening import Listening
from recsys.ranking.training import WarmStart
from recsys.serving.list_models import ListModels
from recsys.serving.shelves import Shelved, Shelves


@dataclass(frozen=True)
class HomePageModel:
    lists: ListModels
    listening: Listening
    """It says how a batch's plays and ratings become likes."""
    length: int
    shelves: Shelves | None = None
    because: bool = False
    """Whether each listed artist gets one of the user's own as its reason."""
    mutual_only: bool = True
    """Whether a friendship counts only if both people declared it."""
    now: int | None = None
    """None if the models were fitted without times."""
    warm_start: WarmStart | None = None

    @property
    def features(self) -> list[str]:
        """What the blend was trained on, in order. A kept model is refused if they have changed."""
        return [f"{model.name}: {name}" for model in self.lists.leading for name in model.features]

    @staticmethod
    def fit(fitter: Fitter, lists: ListModels, warm_start: WarmStart | None) -> "HomePageModel":
        settings, friends = fitter.settings, fitter.settings.friends
        return HomePageModel(
            lists,
            fitter.fit(Listening),
            settings.lists.length,
            Shelves.fit(fitter, lists) if settings.shelves else None,
            settings.lists.because,
            friends.mutual_only or not friends.stored_once,
            fitter.fit(Clock).now if fitter.data.timed else None,
            warm_start,
        )


@dataclass
class Pages:
    """Each step of serving reads the fields that the earlier steps have filled."""

    model: HomePageModel
    histories: Histories
    blocked: Exclusions
    """What the rules keep from each user."""
    excluded: Exclusions
    """`blocked`, and what each user has already heard or rated."""
    lists: RankedLists = field(default_factory=lambda: RankedLists.join([]))
    """At first the scored candidates, and in the end each user's list."""
    sources: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    """For each listed artist, the place in `ListModels.sources` of the model that listed it."""
    because: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    """For each listed artist, the user's own that it is listed for, or −1."""
    shelves: Shelved | None = None
