"""The fitted model of a home page."""

from dataclasses import dataclass

from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.impression_discount import ImpressionDiscount
from recsys.models.listening import Listening
from recsys.ranking.training import WarmStart
from recsys.serving.list_models import ListModels
from recsys.serving.shelves import Shelves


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
    discount: ImpressionDiscount | None = None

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
            Shelves.fit(fitter) if settings.shelves else None,
            settings.lists.because,
            friends.mutual_only or not friends.stored_once,
            fitter.fit(Clock).now if fitter.data.timed else None,
            warm_start,
            fitter.fit(ImpressionDiscount),
        )
