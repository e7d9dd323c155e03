"""What users have heard and like, in the forms that list models read."""

from functools import cached_property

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
    union,
    values_at,
    with_values,
)
from recsys.models.ratings import rating_scale


def scale_rows(matrix: Matrix, factors: Array) -> Matrix:
    return with_values(matrix, matrix.data * per_entry(matrix, factors.astype(np.float32)))


def scale_columns(matrix: Matrix, factors: Array) -> Matrix:
    return with_values(matrix, matrix.data * factors.astype(np.float32)[matrix.indices])


def row_norms(matrix: Matrix) -> Array:
    return np.sqrt(row_sums(matrix, np.square(matrix.data)))


def unit_rows(matrix: Matrix) -> Matrix:
    return scale_rows(matrix, divide(1, row_norms(matrix)))


def rows_summing_to_one(matrix: Matrix) -> Matrix:
    return scale_rows(matrix, divide(1, row_sums(matrix, matrix.data)))


class Taste:
    def __init__(self, data: Dataset, settings: Cfbis) -> None:
        self.data = data
        self.allowed: Array = ~data.rules.blocked_artists
        self.middle = np.float32(sum(rating_scale(data.ratings, settings)) / 2)

    @cached_property
    def hidden(self) -> Matrix:
        """What each user must not be shown: all they have seen, and what is blocked for them."""
        return union(self.data.seen, self.data.rules.blocked_pairs)

    @cached_property
    def shares(self) -> Matrix:
        """`C'`: play counts, each row scaled to sum 1.

        For a user with no listens, the artists rated at or above the middle of the scale stand in.
        """
        listens, ratings = self.data.listens, self.data.ratings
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
        listens, ratings = self.data.listens, self.data.ratings
        played = keep_entries(listens, listens.data > 0)
        strength = with_values(played, np.log1p(played.data))
        likes = scale_rows(strength, divide(row_counts(played), row_sums(played, strength.data)))
        if not ratings.nnz:
            return likes
        reach = ratings.data.max() - self.middle
        above = (
            (ratings.data - self.middle) / reach
            if reach > 0
            else np.where(ratings.data < self.middle, -1, 0.5)
        )
        likes = likes + with_values(ratings, np.where(above >= 0, 0.5 + above, -1e9))
        return keep_entries(likes, likes.data > 0)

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
