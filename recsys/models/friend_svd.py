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
from recsys.models.listening import Listening
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores
from recsys.models.svd import FactorScores, Svd

RANK = 32


@dataclass(frozen=True)
class FriendSvd(Model):
    """Artists that lie in the same direction as those of the user's friends."""

    listening: Listening
    svd: Svd

    name = "friend_svd"
    inputs = ()
    needs = (Listening, Svd)
    through = "listeners"

    class Settings(ModelSettings):
        candidates: Count = 15

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        return cls(fitter.fit(Listening), fitter.fit(Svd))

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return bool(data.trust.nnz)

    def score(self, histories: Histories) -> Scores:
        friends, listening, _ = self.listening.among(
            rows_summing_to_one(histories.friends), "likes"
        )
        friends, users = used_columns(friends)
        likes = listening.likes[users]
        return FactorScores(self.svd, multiply(friends, self._truncated.embed(likes)))

    @cached_property
    def _truncated(self) -> Svd:
        return self.svd.truncated(RANK)
