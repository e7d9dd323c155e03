"""LTPN (Yin and Chu, 2013): `Ť · C'`.

`C'` is `Listening.shares`. `Ť_ij` is the cosine of `C'_i` and `C'_j` if i and j are friends, else
0.
"""

from recsys.data.sparse import Matrix, divide, per_entry, row_norms, with_values
from recsys.kernels.product import Operand
from recsys.models.histories import Histories
from recsys.models.model import FriendBased
from recsys.models.scores import DenseScores, ProductScores, Scores


class Ltpn(FriendBased):
    """What declared friends play, with more weight on the friends of like taste."""

    name = "ltpn"
    through = "friend"
    in_blend = False
    from_paper = True

    def score(self, histories: Histories) -> Scores:
        own, friends = histories.shares, self.friends_of(histories)
        if not friends.nnz:  # which spares preparing every user's listens
            return DenseScores.none(len(histories))
        friends, theirs, users = self.listening.among(friends, "shares")
        shares, inverse_norms = (
            Operand.sharing(theirs.shares),
            theirs.inverse_norms[friends.indices],
        )
        norms = per_entry(friends, divide(1, row_norms(own))) * inverse_norms
        cosines = with_values(friends, shares.dots(own, friends) * norms)
        return ProductScores(cosines, shares, inner=users)

    def friends_of(self, histories: Histories) -> Matrix:
        return histories.friends
