"""The inputs of the models, as matrices. Rows and columns are positions, not ids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from recsys.data.sparse import Array, Matrix, union


@dataclass(frozen=True)
class Rules:
    """What the operator has ruled out."""

    blocked_artists: Array
    """True for each artist that nobody is shown."""
    blocked_pairs: Matrix
    """Users × artists: 1 where this user is not shown this artist."""
    opted_out: Array
    """True for each user who neither gets nor is offered as a friend."""
    dismissed: Matrix
    """Users × users, symmetric: 1 where the two are not to be introduced."""

    @staticmethod
    def none(users: int, artists: int) -> "Rules":
        return Rules(
            np.zeros(artists, np.bool_),
            csr_array((users, artists), dtype=np.float32),
            np.zeros(users, np.bool_),
            csr_array((users, users), dtype=np.float32),
        )


@dataclass(frozen=True)
class Dataset:
    """One snapshot of the inputs: float32 matrices with sorted rows and no repeated entry.

    Positions follow the ids' order as text, so a tie broken by position is broken by id. A stored
    0 is a rating of 0, or an artist seen but never played, and not a gap.
    """

    listens: Matrix
    """Users × artists: play counts."""
    ratings: Matrix
    """Users × artists."""
    trust: Matrix
    """Users × users: 1 where the row's user declared the column's. No self-edges."""
    rules: Rules

    @property
    def users(self) -> int:
        return int(self.listens.shape[0])

    @property
    def artists(self) -> int:
        return int(self.listens.shape[1])

    @cached_property
    def seen(self) -> Matrix:
        """True for each artist that a user has listened to or rated."""
        return union(self.listens, self.ratings)

    @cached_property
    def acquainted(self) -> Matrix:
        """True for two users of whom either has declared the other."""
        return union(self.trust, self.trust.T.tocsr())
