"""Each user by ridge regression on the others, who are alike in taste or are their friends.

This is EASE (Steck, 2019) solved on the side of the users, where it covers every artist that two
of them like. With `K` the users' kernel and `P = (K + λI)⁻¹`, someone whose kernel row is `k`
scores `k P R`. It is dense in users, so only a small service gets it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy.linalg
from pydantic import Field

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    only_columns,
    row_counts,
    scale_columns,
    scale_rows,
    unit_rows,
)
from recsys.errors import ConfigError
from recsys.kernels.factors import dots_with_rows, multiply
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.network import Network
from recsys.models.scores import DenseScores, Scores
from recsys.models.taste import Taste

MOST_USERS, MOST_WORK = 3500, 4e9
"""The work is users × likes."""
DISCOUNT, FRIENDS_WEIGHT = 0.2, 0.3
"""In the kernel an artist counts for `fans ** -DISCOUNT`, and friendships for this much."""


@dataclass(frozen=True)
class UserRegression(Model):
    """What like-minded users like, weighted by a ridge regression of the user on all others."""

    taste: Taste
    network: Network
    inverse: Array

    name = "user_regression"
    inputs = ()
    needs = (Taste, Network)
    through = "listeners"
    user_axes: ClassVar = {"inverse": (0, 1)}

    class Settings(ModelSettings):
        candidates: Count = 60
        ridge: float = Field(2, gt=0, description="Penalty of the regression.")

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.users <= MOST_USERS and data.users * data.seen.nnz <= MOST_WORK

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        if data.users > 4 * MOST_USERS:
            raise ConfigError(
                f"user_regression is dense in users, and takes at most {4 * MOST_USERS:,}. Use svd."
            )
        blank = cls(fitter.fit(Taste), fitter.fit(Network), np.zeros((0, 0), np.float32))
        kernel = blank._kernel(blank._profiles, blank.network.graph).toarray()
        kernel[np.diag_indices(data.users)] += settings.ridge
        # The friendships' part has eigenvalues down to −FRIENDS_WEIGHT.
        kind = "pos" if settings.ridge > FRIENDS_WEIGHT else "gen"
        inverse = scipy.linalg.inv(kernel, overwrite_a=True, check_finite=False, assume_a=kind)
        return replace(blank, inverse=np.ascontiguousarray(inverse))

    def score(self, histories: Histories) -> Scores:
        artists, fans = self._fans_by_artist
        return DenseScores(dots_with_rows(self._weights(histories), fans), artists)

    def _weights(self, histories: Histories) -> Array:
        """People × fitted users. A fitted user is regressed on everyone but themselves."""
        users, known = histories.users, np.flatnonzero(histories.users >= 0)
        profiles, friends = self._profiles_of(histories.likes), histories.friends
        # For a fitted user whose history is unchanged, `k P` less their own part is a row of `P`.
        changed = np.ones(len(users), np.bool_)
        changed[known] = row_counts(profiles[known] != self._profiles[users[known]]) > 0
        changed[known] |= row_counts(friends[known] != self.network.graph[users[known]]) > 0
        weights = np.zeros((len(users), len(self.inverse)), np.float32)
        weights[known, users[known]] = 1
        rows = np.flatnonzero(changed)
        weights[rows] = multiply(self._kernel(profiles[rows], friends[rows]), self.inverse)
        own = divide(weights[known, users[known]], self.inverse[users[known], users[known]])
        weights[known] -= own[:, None] * self.inverse[users[known]]
        return weights

    def _kernel(self, profiles: Matrix, friends: Matrix) -> Matrix:
        """People × fitted users. A friend in common is no tie: those two agreed to nothing."""
        ties = scale_columns(friends, divide(1, np.sqrt(self.network.degrees)))
        ties = scale_rows(ties, divide(FRIENDS_WEIGHT, np.sqrt(row_counts(friends))))
        return (profiles @ self._profiles.T + ties).tocsr()

    def _profiles_of(self, likes: Matrix) -> Matrix:
        """Rows whose dot products say how alike two tastes are. An artist with too few listeners
        counts in a row's length, but ties it to no other row."""
        whole = unit_rows(scale_columns(likes, self.taste.fans**-DISCOUNT))
        return only_columns(whole, self.taste.shareable)

    @cached_property
    def _profiles(self) -> Matrix:
        return self._profiles_of(self.taste.listening.likes)

    @cached_property
    def _fans_by_artist(self) -> tuple[Array, Matrix]:
        artists = np.flatnonzero(self.taste.fans >= 2).astype(np.int32)
        return artists, self.taste.likes[:, artists].T.tocsr()
