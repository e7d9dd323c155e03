"""The friendship network."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsys.config.models import Friends
from recsys.data.dataset import Dataset
from recsys.data.sparse import Array, Matrix, keep_entries, ones, row_counts
from recsys.models.component import Component, Fitter

HUB_SAMPLE = 100
"""How many of a hub's friends a path through the hub leads on to."""


@dataclass(frozen=True)
class Network(Component):
    """`A`: the symmetric 0/1 matrix of declared friendships."""

    graph: Matrix
    max_friends: int
    """A user with more friends than this is a hub."""

    inputs = ("trust",)
    reads = ("friends.mutual_only", "friends.max_friends")
    user_axes: ClassVar = {"graph": (0, 1)}

    @classmethod
    def fit(cls, data: Dataset, settings: Friends, fitter: Fitter) -> Self:
        pairs = data.mutual_trust if settings.mutual_only else data.acquainted
        return cls(ones(pairs), settings.max_friends)

    @cached_property
    def hubs(self) -> Array:
        return np.flatnonzero(self.degrees > self.max_friends)

    @cached_property
    def onward(self) -> Matrix:
        """The edges that paths follow: `graph`, with each hub's row cut to an even sample.

        Otherwise each of a hub's n friends would reach all the others, which takes n² steps.
        """
        graph, keep = self.graph, np.ones(self.graph.nnz, np.bool_)
        for hub in self.hubs:
            row = keep[graph.indptr[hub] : graph.indptr[hub + 1]]
            row[:] = False
            row[np.linspace(0, len(row) - 1, HUB_SAMPLE).astype(int)] = True
        return keep_entries(graph, keep)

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
