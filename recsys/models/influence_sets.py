"""Lists from the neighbour tables of CFBIS."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from recsys.data.dataset import Dataset
from recsys.data.sparse import Array, keep_entries, only_columns, per_entry
from recsys.kernels.product import Operand
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.neighbors import Neighbors
from recsys.models.scores import ProductScores, Scores
from recsys.models.taste import Taste


@dataclass(frozen=True)
class InfluenceSets(Model):
    """The nearest and reverse nearest neighbours of the artists that the user likes."""

    neighbors: Neighbors
    shareable: Array

    name = "neighbors"
    inputs = ()
    needs = (Neighbors, Taste)
    through = "artist"
    in_blend = False

    @classmethod
    def fit(cls, data: Dataset, settings: ModelSettings, fitter: Fitter) -> Self:
        return cls(fitter.fit(Neighbors), fitter.fit(Taste).shareable)

    def score(self, histories: Histories) -> Scores:
        return ProductScores(histories.likes, self.links)

    @cached_property
    def links(self) -> Operand:
        links = self.neighbors.nearest.T.tocsr() + self.neighbors.influenced
        links = keep_entries(links, per_entry(links, self.shareable))
        return Operand.of(only_columns(links, self.shareable))
