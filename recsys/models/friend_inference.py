"""Friendships' expansion (Yin and Chu, 2013): users with few friends gain likely ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsys.config.models import Friends
from recsys.data.dataset import Dataset
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Matrix, symmetric
from recsys.models.component import Component, Fitter
from recsys.models.network import Network
from recsys.models.ranker import rank_all
from recsys.registry import link_index


@dataclass(frozen=True)
class InferredFriends(Component):
    """The `add` best non-friends of each user who has fewer than `below` friends."""

    edges: Matrix
    """Users × users: the friends inferred for each row's user, with their scores."""

    inputs = ("trust", "blocked_friends")
    reads = ("friends",)
    needs = (Network,)
    user_axes: ClassVar = {"edges": (0, 1)}

    @classmethod
    def fit(cls, data: Dataset, settings: Friends, fitter: Fitter) -> Self:
        network, allowed = fitter.fit(Network), ~data.rules.opted_out
        ranker = link_index(settings.index)(network, settings, allowed)
        lonely = (network.degrees > 0) & (network.degrees < settings.below) & allowed
        rows = np.flatnonzero(lonely).astype(np.int32)
        # Users who share a well-connected friend reach the same people. Taking them one after
        # another keeps those people in the processor's cache.
        order = np.argsort(network.best_connected_friends()[rows], kind="stable")
        found = rank_all(ranker, rows[order], data.friend_exclusions(), settings.add, fitter.engine)
        in_order = RankedLists.of_matrix(found.block(data.users)[np.argsort(order)])
        return cls(in_order._replace(rows=rows).matrix(data.trust.shape))

    @cached_property
    def both_ways(self) -> Matrix:
        """1 for each inferred friendship, in the rows of both people."""
        return symmetric(self.edges)
