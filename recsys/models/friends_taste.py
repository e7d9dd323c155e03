"""Lists for users who have friends but no listens of their own."""

from functools import cached_property

from recsys.data.sparse import unit_rows
from recsys.kernels.product import Operand
from recsys.models.histories import Histories
from recsys.models.model import FriendBased
from recsys.models.scores import ProductScores, Scores


class FriendsTaste(FriendBased):
    """What the user's friends like."""

    name = "friends"
    through = "friend"
    in_blend = False

    def score(self, histories: Histories) -> Scores:
        return ProductScores(histories.friends, self._likes)

    @cached_property
    def _likes(self) -> Operand:
        return Operand.of(unit_rows(self.listening.likes))
