"""What users have heard and like, in the forms that list models read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsys.config.models import Cfbis
from recsys.data.dataset import Dataset
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    divide,
    keep_entries,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    row_sums,
    rows_summing_to_one,
    scale_columns,
    scale_rows,
    unit_rows,
    values_at,
    with_values,
)
from recsys.kernels.product import Operand
from recsys.models.component import Component, Fitter
from recsys.models.ratings import rating_scale


@dataclass(frozen=True)
class Taste(Component):
    """Listens and ratings, with a row for each person, and the forms of them that models read."""

    listens: Matrix
    ratings: Matrix
    middle: float
    """Of the rating scale. A rating below it is a dislike."""
    best: float
    """The highest rating that any user has given."""

    inputs = ("listens", "ratings")
    reads = ("cfbis.scale",)
    user_axes: ClassVar = {"listens": (0,), "ratings": (0,)}

    @classmethod
    def fit(cls, data: Dataset, settings: Cfbis, fitter: Fitter) -> Self:
        lowest, highest = rating_scale(data.ratings, settings)
        best = float(data.ratings.data.max()) if data.ratings.nnz else highest
        return cls(data.listens, data.ratings, float(np.float32((lowest + highest) / 2)), best)

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, listens=self.listens[rows], ratings=self.ratings[rows])

    @cached_property
    def shares(self) -> Matrix:
        """`C'`: play counts, each row scaled to sum 1.

        For a user with no listens, the artists rated at or above the middle of the scale stand in.
        """
        listens, ratings = self.listens, self.ratings
        played = keep_entries(listens, listens.data > 0)
        stands_in = (row_counts(played) == 0) & (row_counts(ratings) > 0)
        if stands_in.any():
            liked = per_entry(ratings, stands_in) & (ratings.data >= self.middle)
            played = played + ones(keep_entries(ratings, liked))
        return rows_summing_to_one(played)

    @cached_property
    def heard(self) -> Matrix:
        """`B`: 1 for each artist in `shares`."""
        return ones(self.shares)

    @cached_property
    def listeners(self) -> Array:
        return column_counts(self.shares)

    @cached_property
    def likes(self) -> Matrix:
        """Evidence of liking, about 1 for a typical artist of the user's and more for a favourite.

        It comes from plays and from ratings at or above the middle of the scale. A lower rating
        cancels the plays.
        """
        listens, ratings = self.listens, self.ratings
        played = keep_entries(listens, listens.data > 0)
        strength = with_values(played, np.log1p(played.data))
        likes = scale_rows(strength, divide(row_counts(played), row_sums(played, strength.data)))
        if not ratings.nnz:
            return likes
        reach = np.float32(self.best) - self.middle
        above = (
            (ratings.data - self.middle) / reach
            if reach > 0
            else np.where(ratings.data < self.middle, -1, 0.5)
        )
        likes = likes + with_values(ratings, np.where(above >= 0, 0.5 + above, -1e9))
        return keep_entries(likes, likes.data > 0)

    @cached_property
    def likes_operand(self) -> Operand:
        """For models that score by a weighted sum of other users' likes."""
        return Operand.of(self.likes)

    @cached_property
    def fans(self) -> Array:
        """For each artist, the number of people who like it, and at least 1."""
        return np.maximum(column_counts(self.likes), 1).astype(np.float32)

    @cached_property
    def profiles(self) -> Matrix:
        """Unit rows for comparing users: `√C'` on their likes, with more weight on rare ones."""
        likes = self.likes
        shares = values_at(self.shares, row_of_entries(likes), likes.indices)
        shares = np.where(shares > 0, shares, per_entry(likes, divide(1, row_counts(likes))))
        rarity = np.log(
            (np.count_nonzero(row_counts(likes)) + 1) / np.maximum(column_counts(likes), 1)
        )
        return unit_rows(scale_columns(with_values(likes, np.sqrt(shares)), rarity))
