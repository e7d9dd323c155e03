"""FELTPN (Yin and Chu, 2013): LTPN over the declared and the inferred friendships."""

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.sparse import Matrix
from recsys.models.histories import Histories
from recsys.models.ltpn import Ltpn
from recsys.models.model import ModelSettings


class Feltpn(Ltpn):
    """What declared and inferred friends play, with more weight on the friends of like taste."""

    name = "feltpn"
    in_blend = True

    class Settings(ModelSettings):
        candidates: Count = 15

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return bool(data.trust.nnz)

    def friends_of(self, histories: Histories) -> Matrix:
        return histories.expanded_friends
