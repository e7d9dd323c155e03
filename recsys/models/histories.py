"""The people whom a model scores artists for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.sparse import Array, Matrix, empty, ones, symmetric
from recsys.models.component import Component, Fitter
from recsys.models.friend_inference import InferredFriends
from recsys.models.network import Network
from recsys.models.taste import Taste


@dataclass(frozen=True)
class Histories(Component):
    """What some people have listened to and rated, and who their friends are.

    They may be the users that the models were fitted on, those users at a later time, or people
    whom the models have never seen. `histories[rows]` selects some of them without copying.
    """

    taste: Taste
    declared: Matrix
    """People × fitted users: 1 for each declared friend."""
    expanded: Matrix
    """The same, with the inferred friends too."""
    positions: Array
    """Each person's position among the fitted users, or −1."""
    rows: Array
    """The people who are selected."""

    needs = (Taste, Network, InferredFriends)
    user_axes: ClassVar = {"declared": (0, 1), "expanded": (0, 1)}

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        declared, users = fitter.fit(Network).graph, np.arange(data.users, dtype=np.int32)
        expanded = ones(declared + symmetric(fitter.fit(InferredFriends).edges))
        return cls(fitter.fit(Taste), declared, expanded, users, users)

    def of_strangers(self, listens: Matrix) -> Self:
        """Histories of people who have these play counts, and no ratings or friends."""
        count = listens.shape[0]
        taste = replace(self.taste, listens=listens, ratings=empty(*listens.shape))
        friends = empty(count, self.declared.shape[1])
        return type(self)(taste, friends, friends, np.full(count, -1), np.arange(count))

    def only(self, rows: Array) -> Self:
        """`self[rows]` as a copy, which spares deriving everyone else's likes."""
        chosen = self.rows[rows]
        friends = self.declared[chosen], self.expanded[chosen]
        return type(self)(
            self.taste[chosen], *friends, self.positions[chosen], np.arange(len(chosen))
        )

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, rows=self.rows[rows])

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def likes(self) -> Matrix:
        return self.taste.likes[self.rows]

    @property
    def shares(self) -> Matrix:
        return self.taste.shares[self.rows]

    @property
    def friends(self) -> Matrix:
        return self.declared[self.rows]

    @property
    def expanded_friends(self) -> Matrix:
        return self.expanded[self.rows]

    @property
    def users(self) -> Array:
        return self.positions[self.rows]
