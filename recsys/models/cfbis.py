"""CFBIS: rating prediction from nearest and reverse nearest neighbours (Chen and Yin, 2007).

For a user and a target t, over the members j of a set X that the user rated:
`A_X = Σ r_j s_tj`, `C_X = Σ (r_j − m_j) s_tj` and `S_X = Σ s_tj`. With damping d:

1. `(A_NN + A_RNN) / (S_NN + S_RNN)`
2. `m_t + (C_NN + C_RNN) / (S_NN + S_RNN + d)`
3. `α A_NN / S_NN + (1 − α) A_RNN / S_RNN`
4. `m_t + α C_NN / (S_NN + d) + (1 − α) C_RNN / (S_RNN + d)`
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from recsys.config.models import Cfbis
from recsys.data.batch import UserBatch
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    empty,
    from_counts,
    per_entry,
    scale_columns,
    with_values,
)
from recsys.kernels.accumulate import sparse
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.prediction import Influence, neighbor_sums
from recsys.kernels.product import Operand, top_entries
from recsys.models.component import Component, Fitter
from recsys.models.neighbors import Neighbors
from recsys.models.ratings import Baseline, Ratings

TIER = 25
"""A list orders this many candidates by predicted rating, then the next as many, and so on."""
EXPOSURE_DISCOUNT = 0.4
"""At 0, one artist is in 40% of the lists on Last.fm and MovieLens. Past 0.5, recall falls."""


class Predictions(NamedTuple):
    ratings: Array
    from_neighbors: Array
    """False where no neighbour was rated, so that the baseline answered."""


class Targets(NamedTuple):
    """Artists to predict ratings of, with their neighbours."""

    artists: Array
    influence: Influence


@dataclass(frozen=True)
class Predictor(Component):
    ratings: Ratings
    baseline: Baseline
    neighbors: Neighbors
    settings: Cfbis

    reads = ("cfbis",)
    needs = (Ratings, Baseline, Neighbors)

    @classmethod
    def fit(cls, data: Dataset, settings: Cfbis, fitter: Fitter) -> Self:
        return cls(fitter.fit(Ratings), fitter.fit(Baseline), fitter.fit(Neighbors), settings)

    def predict(self, users: Array, artists: Array, engine: Engine) -> Predictions:
        """The rating of each pair, within the scale. A position of −1 is an unknown id."""
        ratings = self.baseline.predict(users, artists)
        from_neighbors = np.zeros(len(users), np.bool_)
        known = np.flatnonzero((users >= 0) & (artists >= 0))
        width = self.ratings.matrix.shape[1]
        pairs, pair_of = np.unique(
            users[known].astype(np.int64) * width + artists[known], return_inverse=True
        )
        raters, counts = np.unique(pairs // width, return_counts=True)
        targets, places = np.unique(pairs % width, return_inverse=True)
        wanted = from_counts(
            counts, places.astype(np.int32), np.ones(len(pairs), np.float32), len(targets)
        )
        task = partial(self._predict_block, self.targets(targets), raters, wanted)
        blocks = list(engine.map(task, row_blocks(np.arange(len(raters)))))
        if blocks:
            found = (np.concatenate(parts)[pair_of] for parts in zip(*blocks, strict=True))
            ratings[known], from_neighbors[known] = found
        return Predictions(self.ratings.clip(ratings), from_neighbors)

    def without_users(self) -> Self:
        """What a release keeps. `for_batch` gives it users again."""
        ratings = replace(self.ratings, matrix=empty(0, self.ratings.matrix.shape[1]))
        return replace(self, ratings=ratings, baseline=replace(self.baseline, users=np.zeros(0)))

    def for_batch(self, batch: UserBatch) -> Self:
        """The predictor whose users are the rows of the batch."""
        ratings = self.ratings.of_users(batch.listens, batch.ratings, self.settings.max_artists)
        return replace(self, ratings=ratings, baseline=self.baseline.of_users(ratings.matrix))

    @cached_property
    def support(self) -> tuple[Targets, Operand]:
        """What `SupportedPredictions` needs that is the same for all users."""
        nearest, links = self.neighbors.nearest, self.neighbors.influenced
        exposure = links.T @ self.baseline.raters.astype(np.float32)
        targets = Targets(np.arange(len(exposure)), Influence(sparse(nearest), sparse(links)))
        return targets, Operand.of(scale_columns(links, divide(1, exposure**EXPOSURE_DISCOUNT)))

    def targets(self, artists: Array) -> Targets:
        nearest, links = self.neighbors.nearest[artists], self.neighbors.influenced[:, artists]
        return Targets(artists, Influence(sparse(nearest), sparse(links)))

    def unclipped(self, targets: Targets, users: Array, wanted: Matrix) -> Predictions:
        """The prediction at each stored entry of `wanted`, which is `users` × `targets`."""
        settings, rated = self.settings, self.ratings.matrix[users]
        deviations = with_values(
            rated, rated.data - self._centers(per_entry(rated, users), rated.indices)
        )
        sums = neighbor_sums(targets.influence, sparse(deviations), sparse(wanted))
        if settings.formula in (1, 2):
            sets = [(1.0, sums[0] + sums[1])]
        else:
            sets = [(settings.alpha, sums[0]), (1 - settings.alpha, sums[1])]
        damping = settings.damping if settings.formula in (2, 4) else 0
        # A set with no rated member gives its weight to the other.
        weights, means = np.zeros((2, wanted.nnz))
        for weight, (similarity, total) in sets:
            weights += weight * (similarity > 0)
            means += weight * divide(total, similarity + damping)
        pairs = per_entry(wanted, users), targets.artists[wanted.indices]
        ratings = self._centers(*pairs) + divide(means, weights)
        alone = np.flatnonzero(weights == 0)
        if len(alone):
            ratings[alone] = self.baseline.predict(pairs[0][alone], pairs[1][alone])
        return Predictions(ratings, weights > 0)

    def _predict_block(
        self, targets: Targets, users: Array, wanted: Matrix, block: Array
    ) -> Predictions:
        return self.unclipped(targets, users[block], wanted[block])

    def _centers(self, users: Array, artists: Array) -> Array | float:
        """`m` for each pair. Formulas 1 and 3 have none."""
        baseline = self.baseline
        if self.settings.formula in (1, 3):
            return 0.0
        if self.settings.center == "item_mean":
            return baseline.artist_means[artists]
        return baseline.mean + baseline.users[users] + baseline.artists[artists]


@dataclass(frozen=True)
class SupportedPredictions:
    """Lists the artists that a user's ratings support most, in the order of their predictions.

    Ranking the whole catalogue by prediction would give everyone the same few artists, whom a
    handful of fans rated highly. The support of t is `Σ w_j s_tj` over the members j of RNN(t)
    that the user rated, where w rises from 1 to 5 with the rating. It is divided by a power of t's
    exposure, which is `Σ s_tj` over everyone's ratings.
    """

    predictor: Predictor
    targets: Targets
    links: Operand
    """Rated artists × candidates: the support that one gives the other."""

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        ratings = self.predictor.ratings
        rated, span = ratings.matrix[rows], ratings.highest - ratings.lowest
        weights = 1 + 4 * (rated.data - ratings.lowest) / (span or 1)
        found = self.links.top(with_values(rated, weights), excluded, -(-k // TIER) * TIER)
        predicted = self.predictor.unclipped(self.targets, rows, found.block(excluded.shape[1]))
        tiers = np.diff(np.flatnonzero((found.ranks() - 1) % TIER == 0), append=len(found.columns))
        scores = predicted.ratings.astype(np.float32)
        best = top_entries(from_counts(tiers, found.columns, scores, excluded.shape[1]), TIER)
        return RankedLists(rows, found.counts, best.columns, ratings.clip(best.scores)).first(k)
