"""User-based collaborative filtering, a baseline of Yin and Chu (2013).

Every user's row of `B` (`Taste.heard`) is weighted by `cos(B_t, B_j)`.
"""

from functools import cached_property

from recsys.data.sparse import Matrix, ones, unit_rows
from recsys.kernels.product import Operand
from recsys.models.histories import Histories
from recsys.models.model import UserBased
from recsys.models.scores import PiecewiseProductScores, Scores


class UserCf(UserBased):
    """What all other users have heard, with more weight on the users of like taste."""

    name = "cf"

    def score(self, histories: Histories) -> Scores:
        return PiecewiseProductScores(unit_rows(ones(histories.shares)), *self._prepared)

    @cached_property
    def _prepared(self) -> tuple[Matrix, Operand]:
        return unit_rows(self.taste.heard).T.tocsr(), Operand.of(self.taste.heard)
