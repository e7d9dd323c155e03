"""The friendship network."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsys.config.models import Friends
from recsys.data.dataset import Dataset
from recsys.data.sparse import Array, Matrix, ones, row_counts
from recsys.models.component import Component, Fitter


@dataclass(frozen=True)
class Network(Component):
    """`A`: the symmetric 0/1 matrix of declared friendships."""

    graph: Matrix

    inputs = ("trust",)
    reads = ("friends.mutual_only",)
    user_axes: ClassVar = {"graph": (0, 1)}

    @classmethod
    def fit(cls, data: Dataset, settings: Friends, fitter: Fitter) -> Self:
        trust = data.trust
        return cls(
            ones(trust.multiply(trust.T).tocsr() if settings.mutual_only else data.acquainted)
        )

    @cached_property
    def degrees(self) -> Array:
        return row_counts(self.graph).astype(np.float64)

    @property
    def friendships(self) -> int:
        return int(self.graph.nnz) // 2

    @property
    def users(self) -> int:
        return int(self.graph.shape[0])

    def best_connected_friends(self) -> Array:
        """For each user, a key that identifies their friend with the most friends."""
        keys = self.degrees.astype(np.int64) * self.users + np.arange(self.users)
        best, befriended = np.zeros(self.users, np.int64), np.flatnonzero(self.degrees)
        best[befriended] = np.maximum.reduceat(
            keys[self.graph.indices], self.graph.indptr[befriended]
        )
        return best
