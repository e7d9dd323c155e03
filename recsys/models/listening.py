"""What each user has heard and likes."""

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
    row_norms,
    row_sums,
    rows_summing_to_one,
    scale_rows,
    used_columns,
    with_values,
)
from recsys.kernels.merging import positive_sum
from recsys.models.component import Component, Fitter
from recsys.models.outliers import Scale, capped_listens, capped_ratings, lowest_like, rating_scale

MANY_SHARE, MANY_ROWS = 0.02, 1000
"""A batch that reads this share of all users' rows, and this many, is likely to be one of many."""


@dataclass(frozen=True)
class Listening(Component):
    """Listens and ratings, with a row for each person, and the forms of them that models read.

    The fields are complete, and so say what a person must not be offered. Everything derived from
    them leaves out stray ratings, and what exceeds `max_artists`. A row is for its own user and
    their friends. Models whose results reach strangers learn from `Taste` instead.
    """

    listens: Matrix
    ratings: Matrix
    middle: float
    """Of the rating scale. A rating below it is a dislike: see `lowest_like`."""
    best: float
    """The highest rating on the scale that any user has given."""
    scale: Scale
    max_artists: int

    inputs = ("listens", "ratings")
    reads = ("cfbis.scale", "cfbis.max_artists")
    user_axes: ClassVar = {"listens": (0,), "ratings": (0,)}

    @classmethod
    def fit(cls, data: Dataset, settings: Cfbis, fitter: Fitter) -> Self:
        scale = rating_scale(data.ratings, settings)
        best = (
            min(float(data.ratings.data.max()), scale.highest)
            if data.ratings.nnz
            else scale.highest
        )
        middle = float(np.float32(lowest_like(data.ratings, scale, inferred=not settings.scale)))
        return cls(data.listens, data.ratings, middle, best, scale, settings.max_artists)

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, listens=self.listens[rows], ratings=self.ratings[rows])

    def among(self, weights: Matrix, wanted: str) -> tuple[Matrix, Self, Array | None]:
        """How a model reads other users' rows. `weights` has a column for each of those users.

        It returns the weights, the rows that their columns stand for, and whose rows those are, or
        None if they are everyone's. For a few users, the form that is `wanted`, such as "likes", is
        derived from their rows alone. For many, it is derived once for everyone, and kept.
        """
        if wanted in vars(self) or weights.nnz > max(MANY_SHARE * weights.shape[1], MANY_ROWS):
            return weights, self, None
        narrowed, people = used_columns(weights)
        return narrowed, self[people], people

    def _evidence(self) -> tuple[Matrix, Matrix]:
        """The play counts above 0 and the ratings that models may learn from."""
        played = keep_entries(self.listens, self.listens.data > 0)
        rated = self.scale.without_strays(self.ratings)
        return capped_listens(played, self.max_artists), capped_ratings(rated, self.max_artists)

    @cached_property
    def shares(self) -> Matrix:
        """`C'`: play counts, each row scaled to sum 1.

        For a user with no listens, the artists rated at or above the middle of the scale stand in.
        """
        played, ratings = self._evidence()
        stands_in = (row_counts(played) == 0) & (row_counts(ratings) > 0)
        if stands_in.any():
            liked = per_entry(ratings, stands_in) & (ratings.data >= self.middle)
            played = played + ones(keep_entries(ratings, liked))
        return rows_summing_to_one(played)

    @cached_property
    def inverse_norms(self) -> Array:
        """Of the rows of `shares`."""
        return divide(1, row_norms(self.shares))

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
        played, ratings = self._evidence()
        likes = with_values(played, np.log1p(played.data))
        likes = scale_rows(likes, divide(row_counts(played), row_sums(played, likes.data)))
        if not ratings.nnz:
            return likes
        reach = np.float32(self.best) - self.middle
        above = (
            (ratings.data - self.middle) / reach
            if reach > 0
            else np.where(ratings.data < self.middle, -1, 0.5)
        )
        return positive_sum(likes, with_values(ratings, np.where(above >= 0, 0.5 + above, -1e9)))

    @cached_property
    def fans(self) -> Array:
        """For each artist, the number of people who like it, and at least 1."""
        return np.maximum(column_counts(self.likes), 1).astype(np.float32)

    @cached_property
    def liked(self) -> Matrix:
        """1 for each artist in `likes`."""
        return ones(self.likes)
