"""The popularity model: the all-time chart."""

from dataclasses import dataclass
from typing import Self

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores, SharedScores
from recsys.models.taste import Taste


@dataclass(frozen=True)
class Popularity(Model):
    """The artists with the most listeners, the same for everyone."""

    listeners: SharedScores

    name = "popular"
    inputs = ()
    personal = False
    needs = (Taste,)

    class Settings(ModelSettings):
        candidates: Count = 15

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        taste = fitter.fit(Taste)
        return cls(SharedScores.of(taste.listeners, taste.shareable))

    def score(self, histories: Histories) -> Scores:
        return self.listeners
