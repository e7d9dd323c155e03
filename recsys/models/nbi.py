"""Network-based inference, a baseline of Yin and Chu (2013)."""

from functools import cached_property

from recsys.data.sparse import Matrix, divide, ones, rows_summing_to_one, scale_columns
from recsys.kernels.product import Operand
from recsys.models.histories import Histories
from recsys.models.model import UserBased
from recsys.models.scores import PiecewiseProductScores, Scores


class Nbi(UserBased):
    """A unit flows from each of the user's artists evenly to its listeners, and on to theirs."""

    name = "nbi"

    def score(self, histories: Histories) -> Scores:
        spread = scale_columns(ones(histories.shares), divide(1, self.taste.listening.listeners))
        return PiecewiseProductScores(spread, *self._prepared)

    @cached_property
    def _prepared(self) -> tuple[Matrix, Operand]:
        return self.taste.heard.T.tocsr(), Operand.of(rows_summing_to_one(self.taste.heard))
