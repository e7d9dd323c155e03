"""The SVD, applied to the likes of the user's friends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.sparse import rows_summing_to_one, used_columns
from recsys.kernels.factors import multiply
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores
from recsys.models.svd import FactorScores, Svd
from recsys.models.taste import Taste

RANK = 32


@dataclass(frozen=True)
class FriendSvd(Model):
    """Artists that lie in the same direction as those of the user's friends."""

    taste: Taste
    svd: Svd

    name = "friend_svd"
    inputs = ()
    needs = (Taste, Svd)
    through = "listeners"

    class Settings(ModelSettings):
        candidates: Count = 15

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        return cls(fitter.fit(Taste), fitter.fit(Svd))

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return bool(data.trust.nnz)

    def score(self, histories: Histories) -> Scores:
        friends, taste, _ = self.taste.among(rows_summing_to_one(histories.friends), "likes")
        friends, users = used_columns(friends)
        likes = taste.likes[users]
        return FactorScores(self.svd, multiply(friends, self._truncated.embed(likes)))

    @cached_property
    def _truncated(self) -> Svd:
        return self.svd.truncated(RANK)
