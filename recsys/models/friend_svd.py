"""The SVD, applied to the likes of the user's friends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.sparse import Array, rows_summing_to_one
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores
from recsys.models.svd import FactorScores, Svd
from recsys.models.taste import Taste


@dataclass(frozen=True)
class FriendSvd(Model):
    """Artists that lie in the same direction as those of the user's friends."""

    taste: Taste
    svd: Svd

    name = "friend_svd"
    inputs = ()
    needs = (Taste, Svd)
    through = "friend"

    class Settings(ModelSettings):
        candidates: Count = 15

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        return cls(fitter.fit(Taste), fitter.fit(Svd))

    def score(self, histories: Histories) -> Scores:
        friends = rows_summing_to_one(histories.friends)
        return FactorScores(
            friends, np.arange(friends.shape[1]), [self._users], [self.svd.factors.first(33)]
        )

    @cached_property
    def _users(self) -> Array:
        factors = self.svd.factors.first(33)
        return self.taste.likes[:, factors.head] @ factors.into
