"""A signal from declared friends alone."""

from recsys.config.section import Count
from recsys.data.sparse import rows_summing_to_one
from recsys.models.histories import Histories
from recsys.models.model import MemoryBased, ModelSettings
from recsys.models.scores import ProductScores, Scores


class FriendLikes(MemoryBased):
    """The mean likes of the user's declared friends."""

    name = "friend_likes"
    through = "friend"

    class Settings(ModelSettings):
        candidates: Count = 15

    def score(self, histories: Histories) -> Scores:
        return ProductScores(rows_summing_to_one(histories.friends), self.taste.likes_operand)
