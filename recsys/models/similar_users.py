"""Finds users with similar taste, by the cosine of their `Taste.profiles`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, column_counts, only_columns, row_counts
from recsys.kernels.product import Operand
from recsys.models.component import Component, Fitter
from recsys.models.taste import Taste

WORK, WORK_PER_USER = 5e7, 700
"""The search's budget of multiplications. An artist with n fans costs n², so the most popular
artists are left out until the rest fit."""


@dataclass(frozen=True)
class SimilarUsers(Component):
    profiles: Matrix
    by_artist: Operand
    """Artists × users, without the most popular artists. `top` searches this."""
    by_user: Operand
    """Users × artists, complete, from which `cosines` are exact."""

    needs = (Taste,)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        profiles = fitter.fit(Taste).profiles
        fans = column_counts(profiles)
        budget = WORK + WORK_PER_USER * np.count_nonzero(row_counts(profiles))
        order = np.argsort(fans, kind="stable")
        searched = np.empty(len(fans), np.bool_)
        searched[order] = np.cumsum(fans[order] ** 2.0) <= budget
        return cls(
            profiles, Operand.of(only_columns(profiles, searched).T.tocsr()), Operand.of(profiles)
        )

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        return self.by_artist.top(self.profiles[rows], excluded, k)._replace(rows=rows)

    def cosines(self, rows: Array, wanted: Matrix) -> Array:
        """For each stored (i, j) of `wanted`, the cosine of users `rows[i]` and j."""
        return self.by_user.dots(self.profiles[rows], wanted)
