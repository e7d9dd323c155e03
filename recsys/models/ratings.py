"""What CFBIS reads: ratings, or play counts standing in for them, and their baseline."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from recsys.config.models import Cfbis
from recsys.data.dataset import Dataset
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    divide,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    row_sums,
    with_values,
)
from recsys.kernels.columns import column_sums, refit_rows
from recsys.kernels.engine import row_blocks
from recsys.models.component import Component, Fitter
from recsys.models.outliers import Scale, capped_listens, capped_ratings, rating_scale

USER_RIDGE, ARTIST_RIDGE, PASSES = 3, 5, 10
SUPPORT_TO_START, SUPPORT_TO_STAY = 0.9, 0.5
"""`auto` reads ratings that support this share of what the listens do. The second is for a project
that reads them already, so that data near the threshold does not switch back and forth."""


@dataclass(frozen=True)
class Ratings(Component):
    """Users × artists, without stray ratings, and with at most `cfbis.max_artists` in a row."""

    matrix: Matrix
    lowest: float
    highest: float
    from_listens: bool

    inputs = ("cfbis_input",)
    reads = ("cfbis.input", "cfbis.scale", "cfbis.max_artists")
    user_axes: ClassVar = {"matrix": (0,)}

    @classmethod
    def fit(cls, data: Dataset, settings: Cfbis, fitter: Fitter) -> Self:
        if not reads_listens(data, settings):
            scale = rating_scale(data.ratings, settings)
            ratings = capped_ratings(scale.without_strays(data.ratings), settings.max_artists)
            return cls(ratings, *scale, from_listens=False)
        listens = capped_listens(data.listens, settings.max_artists)
        stars = fitter.engine.local().map(
            lambda rows: _stars_by_rank(listens[rows]), row_blocks(np.arange(data.users))
        )
        values = np.concatenate([np.zeros(0, np.float32), *stars])
        return cls(with_values(listens, values), 1.0, 5.0, from_listens=True)

    def of_users(self, listens: Matrix, ratings: Matrix, most: int) -> Self:
        """Some users' rows, read as the fitted users' were."""
        if not self.from_listens:
            scale = Scale(self.lowest, self.highest)
            return replace(self, matrix=capped_ratings(scale.without_strays(ratings), most))
        listens = capped_listens(listens, most)
        return replace(self, matrix=with_values(listens, _stars_by_rank(listens)))

    def clip(self, ratings: Array) -> Array:
        return np.clip(ratings, self.lowest, self.highest)


def reads_listens(data: Dataset, settings: Cfbis, so_far: str | None = None) -> bool:
    """Whether play counts stand in for ratings. `so_far` is what the live release read."""
    if settings.input != "auto":
        return settings.input == "listens"
    if not data.listens.nnz or not data.ratings.nnz:
        return bool(data.listens.nnz)
    scale = rating_scale(data.ratings, settings)
    if scale.lowest == scale.highest:  # hearts, from which no rating can be predicted
        return True
    rated = _support(capped_ratings(scale.without_strays(data.ratings), settings.max_artists))
    played = _support(capped_listens(data.listens, settings.max_artists))
    if not played and not rated:
        return bool(data.listens.nnz > data.ratings.nnz)
    return rated < (SUPPORT_TO_STAY if so_far == "ratings" else SUPPORT_TO_START) * played


def _support(matrix: Matrix) -> float:
    """An upper bound on the rows of `artist_neighbors` that this evidence can fill.

    Each neighbour of an artist takes `min_common` co-occurrences with it, and k are kept. Both
    have their default values here, so that tuning them never changes what CFBIS reads.
    """
    usual, others = Cfbis(), row_counts(matrix).astype(np.float32) - 1
    raters, pairs = (ones(matrix).T @ np.stack([others > 0, others], axis=1)).T
    neighbors = np.minimum(pairs / usual.min_common, min(usual.k, matrix.shape[1] - 1))
    return float(neighbors[raters >= usual.min_common].sum(dtype=np.float64))


def _stars_by_rank(plays: Matrix) -> Array:
    """Each user's least played artist gets 1 and their most played 5. Equal counts share a rank."""
    keys = row_of_entries(plays).astype(np.int64) << 32 | plays.data.view(np.int32)
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    ties = np.diff(firsts, append=plays.nnz)
    ranks = np.empty(plays.nnz)
    ranks[order] = np.repeat(firsts + (ties - 1) / 2, ties)
    middles = plays.indptr[:-1] + (row_counts(plays) - 1) / 2
    steps = divide(4.0, row_counts(plays) - 1.0)
    return (3 + (ranks - per_entry(plays, middles)) * per_entry(plays, steps)).astype(np.float32)


@dataclass(frozen=True)
class Baseline(Component):
    """`μ + b_user + b_artist`, and each artist's mean and number of raters."""

    mean: float
    users: Array
    artists: Array
    artist_means: Array
    raters: Array

    needs = (Ratings,)
    user_axes: ClassVar = {"users": (0,)}

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        """Ridge regression, by alternating between artists and users."""
        ratings = fitter.fit(Ratings).matrix
        user_counts, raters = row_counts(ratings), column_counts(ratings)
        user_sums, artist_sums = row_sums(ratings, ratings.data), column_sums(ratings)
        mean = float(user_sums.sum() / max(ratings.nnz, 1))
        totals, of_raters = user_sums - mean * user_counts, np.zeros(len(raters))
        for _ in range(PASSES):
            artists = (artist_sums - mean * raters - of_raters) / (raters + ARTIST_RIDGE)
            users, of_raters = refit_rows(ratings, totals, user_counts + USER_RIDGE, artists)
        return cls(mean, users, artists, divide(artist_sums, raters), raters)

    def of_users(self, ratings: Matrix) -> Self:
        """With a bias for each row of `ratings`, as the last pass of `fit` gives it."""
        counts = row_counts(ratings)
        totals = row_sums(ratings, ratings.data) - self.mean * counts
        return replace(
            self, users=refit_rows(ratings, totals, counts + USER_RIDGE, self.artists)[0]
        )

    def predict(self, users: Array, artists: Array) -> Array:
        """Unclipped. A position of −1 is an unknown id, which has no bias."""
        biases: Array = np.append(self.users, 0)[users] + np.append(self.artists, 0)[artists]
        return self.mean + biases
