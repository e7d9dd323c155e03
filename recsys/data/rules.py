"""The operator's rules, and the one place where they become exclusions."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, Matrix, empty, union


@dataclass(frozen=True)
class Rules:
    """The matrices have a row for each user in question: all of them, or those of a batch."""

    blocked_artists: Array
    """True for each artist that is blocked for everyone."""
    blocked_pairs: Matrix
    """Rows × artists: 1 where this artist is blocked for this user."""
    opted_out: Array
    """True for each of all the users who neither gets nor is offered as a friend."""
    dismissed: Matrix
    """Rows × all users: 1 where the two are not to be introduced, whichever of them said so."""
    groups: Matrix | None = None
    """Rows × groups: 1 where the user is a member. None if no group has a rule."""
    group_blocks: Array | None = None
    """Groups × artists, packed by `pack_bits`: set where the artist is blocked for the group."""
    withheld: Array | None = None
    """True for each placeholder, such as "Unknown Artist", and each artist whose debut is still to
    come. Users are not shown them, but the papers' tables keep them."""

    user_axes: ClassVar = {
        "blocked_pairs": (0,),
        "opted_out": (0,),
        "dismissed": (0, 1),
        "groups": (0,),
    }

    @staticmethod
    def none(users: int, artists: int) -> "Rules":
        no_artists, no_users = np.zeros(artists, np.bool_), np.zeros(users, np.bool_)
        return Rules(no_artists, empty(users, artists), no_users, empty(users, users))

    def __getitem__(self, rows: Array) -> "Rules":
        groups = None if self.groups is None else self.groups[rows]
        pairs, dismissed = self.blocked_pairs[rows], self.dismissed[rows]
        return replace(self, blocked_pairs=pairs, dismissed=dismissed, groups=groups)

    def for_serving(self) -> "Rules":
        """With the withheld artists blocked for everyone."""
        if self.withheld is None or not (self.withheld & ~self.blocked_artists).any():
            return self
        return replace(self, blocked_artists=self.blocked_artists | self.withheld)

    def artist_exclusions(self, *seen: Matrix) -> Exclusions:
        """The artists that are blocked for each row, and those in `seen`."""
        pairs = union(*seen, self.blocked_pairs)
        return Exclusions(pairs, self.blocked_artists, self.groups, self.group_blocks)

    def friend_exclusions(self, *known: Matrix) -> Exclusions:
        """The users who must not be offered to each row as a friend, and those in `known`."""
        return Exclusions(union(*known, self.dismissed), self.opted_out)
