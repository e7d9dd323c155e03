"""The friendship network."""

from functools import cached_property

import numpy as np
from scipy.sparse import eye_array

from recsys.data.dataset import Rules
from recsys.data.sparse import Array, Matrix, ones, row_counts


def symmetric(edges: Matrix) -> Matrix:
    """1 wherever there is an edge in either direction."""
    edges = ones(edges).sorted_indices()
    return ones(edges + edges.T.tocsr())


class Network:
    """`A`: the symmetric 0/1 matrix of declared friendships."""

    def __init__(self, trust: Matrix, rules: Rules, mutual_only: bool = False) -> None:
        self.declared = symmetric(trust)
        self.graph = ones(trust.multiply(trust.T).tocsr()) if mutual_only else self.declared
        self.degrees: Array = row_counts(self.graph).astype(np.float64)
        self.friendships = self.graph.nnz // 2
        self.users = int(trust.shape[0])
        self.allowed: Array = ~rules.opted_out
        self.rules = rules

    @cached_property
    def known(self) -> Matrix:
        """Whom not to offer each user: themselves, the declared either way, and the dismissed."""
        return self.declared + (
            eye_array(self.users, dtype=np.float32, format="csr") + self.rules.dismissed
        )

    def best_connected_friends(self) -> Array:
        """For each user, a number that stands for their friend with the most friends."""
        keys = self.degrees.astype(np.int64) * self.users + np.arange(self.users)
        best, befriended = np.zeros(self.users, np.int64), np.flatnonzero(self.degrees)
        best[befriended] = np.maximum.reduceat(
            keys[self.graph.indices], self.graph.indptr[befriended]
        )
        return best

    def expanded(self, inferred: Matrix) -> Matrix:
        """The declared friendships and the inferred ones, which are mutual."""
        return ones(self.graph + symmetric(inferred))
