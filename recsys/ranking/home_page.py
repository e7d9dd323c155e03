"""All that is shown to one user: their list, the reasons for it, and their shelves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recsys.data.dataset import Rules
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, Matrix, union
from recsys.kernels.engine import Engine, row_blocks
from recsys.models.histories import Histories
from recsys.ranking.features import ENTRIES_PER_USER
from recsys.ranking.serving import Served, ServedLists
from recsys.ranking.shelves import Shelved, Shelves


class Pages(NamedTuple):
    """The home pages of a block of users."""

    served: Served
    because: Array
    """For each artist in the lists, the user's own that it is listed for, or −1."""
    shelved: Shelved | None


@dataclass(frozen=True)
class HomePages:
    """The fitted models with the users' histories and rules. A release keeps it whole."""

    lists: ServedLists
    shelves: Shelves | None
    histories: Histories
    rules: Rules
    length: int
    because: bool
    now: int

    def blocks(self, users: Array) -> Exclusions:
        """What the operator has ruled out for these users."""
        rules = self.rules
        groups = None if rules.groups is None else rules.groups[users]
        return Exclusions(rules.blocked_pairs[users], rules.blocked_artists, groups, rules.barred)

    def exclusions(self, users: Array) -> Exclusions:
        """`blocks`, and what the users have seen."""
        own = self.histories.listening[users]
        return self.blocks(users).also(union(own.listens, own.ratings))

    def of_users(self, users: Array) -> Pages:
        histories, excluded = self.histories[users], self.exclusions(users)
        served = self.lists.serve(histories, excluded, self.length)
        because = np.full(len(served.sources), -1, np.int32)
        if self.because:
            because = self.lists.reasons(histories, self.blocks(users), served.lists)
        if not self.shelves:
            return Pages(served, because, None)
        return Pages(
            served,
            because,
            self.shelves.fill(histories, self.blocks(users), excluded, served),
        )

    def of_everyone(self, engine: Engine) -> Iterator[Pages]:
        users = np.arange(len(self.histories), dtype=np.int32)
        return engine.map(self.of_users, row_blocks(users, max(self.length, ENTRIES_PER_USER)))

    def of_picks(self, picks: Matrix, excluded: Exclusions, k: int) -> Served:
        """Lists for people who are known only by the artists that they picked, each stored as 1."""
        strangers = self.histories.of_strangers(picks, self.now)
        return self.lists.serve(strangers, excluded.also(picks), k)
