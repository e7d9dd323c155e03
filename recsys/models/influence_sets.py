"""Lists from the neighbour tables of CFBIS."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from recsys.data.dataset import Dataset
from recsys.kernels.product import Operand
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.neighbors import Neighbors
from recsys.models.scores import ProductScores, Scores


@dataclass(frozen=True)
class InfluenceSets(Model):
    """The nearest and reverse nearest neighbours of the artists that the user likes."""

    neighbors: Neighbors

    name = "neighbors"
    inputs = ()
    needs = (Neighbors,)
    through = "artist"
    in_blend = False

    @classmethod
    def fit(cls, data: Dataset, settings: ModelSettings, fitter: Fitter) -> Self:
        return cls(fitter.fit(Neighbors))

    def score(self, histories: Histories) -> Scores:
        return ProductScores(histories.likes, self.links)

    @cached_property
    def links(self) -> Operand:
        return Operand.of(self.neighbors.nearest.T.tocsr() + self.neighbors.influenced)
