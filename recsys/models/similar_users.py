"""Finds users with similar taste, by the cosine of their profiles."""

from dataclasses import dataclass
from typing import Self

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
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.product import Operand, values_in
from recsys.models.component import Component, Fitter
from recsys.models.listening import Listening

WORK, WORK_PER_USER = 2e7, 700
"""The search's budget of multiplications. An artist with n fans costs n², so the most popular
artists are left out until the rest fit."""


@dataclass(frozen=True)
class SimilarUsers(Component):
    profiles: Matrix
    by_artist: Operand
    """Artists × users, without the most popular artists. `top` searches this."""
    by_user: Operand
    """Users × artists, complete, from which `cosines` are exact."""

    needs = (Listening,)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        profiles = _profiles(fitter.fit(Listening), fitter.engine)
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


def _profiles(listening: Listening, engine: Engine) -> Matrix:
    """Unit rows for comparing users: `√C'` of each liked artist, times its IDF."""
    likes, shares = engine.together(lambda: listening.likes, lambda: listening.shares)
    rarity = np.log((np.count_nonzero(row_counts(likes)) + 1) / listening.fans).astype(np.float32)
    values = np.empty(likes.nnz, np.float32)

    def fill(rows: Array) -> None:
        own = likes[rows]
        found = values_in(shares[rows], own)
        found = np.where(found > 0, found, per_entry(own, divide(1, row_counts(own))))
        unit = unit_rows(scale_columns(with_values(own, np.sqrt(found)), rarity))
        values[likes.indptr[rows[0]] : likes.indptr[rows[-1] + 1]] = unit.data

    list(engine.local().map(fill, row_blocks(np.arange(likes.shape[0]))))
    return with_values(likes, values)
