"""Finds users with similar taste, by the cosine of their profiles."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    divide,
    only_columns,
    per_entry,
    row_counts,
    scale_columns,
    unit_rows,
    with_values,
)
from recsys.kernels.engine import row_blocks
from recsys.kernels.product import Operand, values_in
from recsys.models.component import Component, Fitter
from recsys.models.listening import Listening

WORK, WORK_PER_USER = 2e7, 700
"""The search's budget of multiplications. An artist with n fans costs n², so the most popular
artists are left out until the rest fit."""


@dataclass(frozen=True)
class SimilarUsers(Component):
    listening: Listening
    rarity: Array
    """Each artist's inverse document frequency."""
    searched: Array
    """True for the artists by which similar users are sought: all but the most popular."""
    profiles: Matrix
    """Of the fitted users."""

    needs = (Listening,)
    user_axes: ClassVar = {"profiles": (0,)}

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        listening, engine = fitter.fit(Listening), fitter.engine
        likes, shares = engine.together(lambda: listening.likes, lambda: listening.shares)
        fans, listeners = column_counts(likes), np.count_nonzero(row_counts(likes))
        rarity = np.log((listeners + 1) / listening.fans).astype(np.float32)
        order, searched = np.argsort(fans, kind="stable"), np.empty(len(fans), np.bool_)
        searched[order] = np.cumsum(fans[order] ** 2.0) <= WORK + WORK_PER_USER * listeners
        blocks = engine.local().map(
            lambda rows: _profiles(likes[rows], shares[rows], rarity).data,
            row_blocks(np.arange(data.users)),
        )
        values = np.concatenate([np.zeros(0, np.float32), *blocks])
        return cls(listening, rarity, searched, with_values(likes, values))

    def profiles_of(self, likes: Matrix, shares: Matrix) -> Matrix:
        return _profiles(likes, shares, self.rarity)

    def top(self, profiles: Matrix, excluded: Exclusions, k: int) -> RankedLists:
        return self._by_artist.top(profiles, excluded, k)

    def cosines(self, profiles: Matrix, wanted: Matrix) -> Array:
        """For each stored (i, j) of `wanted`, the cosine of profile i and the fitted user j."""
        return self._by_user.dots(profiles, wanted)

    @cached_property
    def _by_artist(self) -> Operand:
        return Operand.of(only_columns(self.profiles, self.searched).T.tocsr())

    @cached_property
    def _by_user(self) -> Operand:
        return Operand.of(self.profiles)


def _profiles(likes: Matrix, shares: Matrix, rarity: Array) -> Matrix:
    """Unit rows for comparing users: `√C'` of each liked artist, times its rarity."""
    found = values_in(shares, likes)
    found = np.where(found > 0, found, per_entry(likes, divide(1, row_counts(likes))))
    return unit_rows(scale_columns(with_values(likes, np.sqrt(found)), rarity))
