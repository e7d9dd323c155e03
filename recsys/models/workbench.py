"""Everything that can be fitted to one dataset, each piece on first use.

A run builds one on its snapshot, and evaluation one on each training split.
"""

from functools import cached_property

from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.sparse import Matrix
from recsys.kernels.engine import Engine
from recsys.models.cfbis import Predictor
from recsys.models.links import infer_friends
from recsys.models.neighbors import Neighbors, find_neighbors
from recsys.models.network import Network
from recsys.models.ratings import Baseline, Ratings, choose_ratings
from recsys.models.taste import Taste


class Workbench:
    def __init__(self, data: Dataset, settings: Settings, engine: Engine) -> None:
        self.data, self.settings, self.engine = data, settings, engine

    def on(self, data: Dataset) -> "Workbench":
        """A workbench for part of this data. What the two have in common is fitted once."""
        part = Workbench(data, self.settings, self.engine)
        if data.trust is self.data.trust:
            part.network, part.inferred, part.expanded = self.network, self.inferred, self.expanded
        if data.listens is self.data.listens and data.ratings is self.data.ratings:
            part.taste = self.taste
        return part

    @cached_property
    def network(self) -> Network:
        return Network(self.data.trust, self.data.rules, self.settings.friends.mutual_only)

    @cached_property
    def inferred(self) -> Matrix:
        """Users × users: the friends inferred for each row's user, with their scores."""
        top = infer_friends(self.network, self.settings.friends, self.engine)
        return top.matrix(self.data.trust.shape)

    @cached_property
    def expanded(self) -> Matrix:
        return self.network.expanded(self.inferred)

    @cached_property
    def taste(self) -> Taste:
        return Taste(self.data, self.settings.cfbis)

    @cached_property
    def ratings(self) -> Ratings:
        return choose_ratings(self.data, self.settings.cfbis, self.engine)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.fit(self.ratings.matrix)

    @cached_property
    def neighbors(self) -> Neighbors:
        allowed = ~self.data.rules.blocked_artists
        return find_neighbors(
            self.ratings, self.baseline, self.settings.cfbis, allowed, self.engine
        )

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.ratings, self.baseline, self.neighbors, self.settings.cfbis)
