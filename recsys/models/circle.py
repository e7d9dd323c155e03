"""A signal from friends and friends of friends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field

from recsys.config.models import Friends
from recsys.config.section import Count, Length
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import from_pairs, row_counts, rows_summing_to_one
from recsys.kernels.walk import Walk
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.links.walks import srw
from recsys.models.listening import Listening
from recsys.models.model import Model, ModelSettings
from recsys.models.network import Network
from recsys.models.scores import DenseScores, PooledScores, Scores


@dataclass(frozen=True)
class Circle(Model):
    """The likes of the users who are nearest in the network, by two steps of a random walk.

    Friends of friends agreed to nothing, so an artist counts only if several of them like it.
    """

    listening: Listening
    network: Network
    size: int
    min_listeners: int

    name = "circle"
    inputs = ()
    reads = ("privacy.min_listeners",)
    needs = (Listening, Network)
    through = "listeners"

    class Settings(ModelSettings):
        candidates: Count = 15
        size: Length = Field(40, description="Nearest users whose likes count.")

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        fewest = fitter.settings.privacy.min_listeners
        return cls(fitter.fit(Listening), fitter.fit(Network), settings.size, fewest)

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return bool(data.trust.nnz)

    def score(self, histories: Histories) -> Scores:
        users, shape = histories.users, (len(histories), self.network.users)
        known = np.flatnonzero((users >= 0) & (row_counts(histories.friends) > 0))
        if not len(known):
            return DenseScores.none(len(histories))
        themselves = Exclusions(from_pairs(known, users[known], shape)[known])
        nearest = self._walk.top(users[known], themselves, self.size)._replace(rows=known)
        weights, listening, _ = self.listening.among(
            rows_summing_to_one(nearest.matrix(shape)), "likes"
        )
        return PooledScores(weights, listening.likes, listening.liked, self.min_listeners)

    @cached_property
    def _walk(self) -> Walk:
        return srw(self.network, Friends(steps=2), np.ones(self.network.users, np.bool_))
