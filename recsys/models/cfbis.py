"""CFBIS: rating prediction from nearest and reverse nearest neighbours (Chen and Yin, 2007).

For a user and a target t, over the members j of a set X that the user rated:
`A_X = Σ r_j s_tj`, `C_X = Σ (r_j − m_j) s_tj` and `S_X = Σ s_tj`. With damping d:

1. `(A_NN + A_RNN) / (S_NN + S_RNN)`
2. `m_t + (C_NN + C_RNN) / (S_NN + S_RNN + d)`
3. `α A_NN / S_NN + (1 − α) A_RNN / S_RNN`
4. `m_t + α C_NN / (S_NN + d) + (1 − α) C_RNN / (S_RNN + d)`
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from recsys.config.models import Cfbis
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    from_counts,
    per_entry,
    row_counts,
    row_sums,
    with_values,
)
from recsys.kernels.accumulate import fixed, sparse, unsigned
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.exclude import Bars
from recsys.kernels.prediction import Catalogue, Influence, Raters, predict_at, predict_top
from recsys.kernels.product import Numbering
from recsys.models.component import Component, Fitter
from recsys.models.neighbors import Neighbors
from recsys.models.ratings import Baseline, Ratings

SAMPLED_RATERS = 2000


class Predictions(NamedTuple):
    ratings: Array
    from_neighbors: Array
    """False where no neighbour was rated, so that the baseline answered."""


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
        known = known[np.argsort(users[known], kind="stable")]
        targets, places = np.unique(artists[known], return_inverse=True)
        raters, counts = np.unique(users[known], return_counts=True)
        wanted = from_counts(
            counts, places.astype(np.int32), np.ones(len(known), np.float32), len(targets)
        )
        task = partial(self._predict_block, self.influence(targets), raters, wanted)
        blocks = list(engine.map(task, row_blocks(np.arange(len(raters)))))
        if blocks:
            ratings[known], from_neighbors[known] = map(np.concatenate, zip(*blocks, strict=True))
        return Predictions(self.ratings.clip(ratings), from_neighbors)

    def ranker(self, allowed: Array) -> "BestPredictions":
        """Ranks, for raters, the allowed artists that anyone has rated."""
        return BestPredictions(self, allowed & (self.baseline.raters > 0))

    def _predict_block(
        self, influence: Influence, users: Array, wanted: Matrix, block: Array
    ) -> tuple[Array, Array]:
        return predict_at(influence, self.raters(users[block]), sparse(wanted[block]))

    def _centers(self) -> tuple[Array, Array]:
        """`m`, as a part for each user and a part for each artist. Formulas 1 and 3 have none."""
        users, artists = self.baseline.users, self.baseline.artists
        if self.settings.formula in (1, 3):
            return np.zeros(len(users)), np.zeros(len(artists))
        if self.settings.center == "item_mean":
            return np.zeros(len(users)), self.baseline.artist_means
        return self.baseline.mean + users, artists

    def influence(self, targets: Array) -> Influence:
        nearest, reverse = self.neighbors.nearest[targets], self.neighbors.reverse[targets]
        alpha = self.settings.alpha
        if self.settings.formula in (1, 2):
            sets = [(1.0, nearest.T.tocsr() + reverse.T.tocsr())]
        else:
            sets = [
                (w, rows.T.tocsr()) for w, rows in ((alpha, nearest), (1 - alpha, reverse)) if w
            ]
        shape = (nearest.shape[1], len(targets) * len(sets))
        places = [
            csr_array((links.data, links.indices * len(sets) + s, links.indptr), shape=shape)
            for s, (_, links) in enumerate(sets)
        ]
        return Influence(
            sparse(sum(places[1:], places[0])),
            fixed(np.array([weight for weight, _ in sets]), np.float64),
            float(self.settings.damping if self.settings.formula in (2, 4) else 0),
            fixed(self._centers()[1][targets], np.float64),
            fixed(self.baseline.artists[targets], np.float64),
        )

    def raters(self, users: Array) -> Raters:
        rated = self.ratings.matrix[users]
        user_centers, artist_centers = self._centers()
        centers = per_entry(rated, user_centers[users]) + artist_centers[rated.indices]
        return Raters(
            sparse(with_values(rated, rated.data - centers)),
            fixed(user_centers[users], np.float64),
            fixed(self.baseline.mean + self.baseline.users[users], np.float64),
        )


class BestPredictions:
    """Ranks by the unclipped prediction, and reports it clipped to the scale.

    When `m` is the baseline, a prediction exceeds it by at most `D · S / (S + d)`, where D is the
    user's largest deviation and S sums all of the target's neighbours. That rules out most targets.
    """

    def __init__(self, predictor: Predictor, allowed: Array) -> None:
        self.predictor = replace(predictor, neighbors=predictor.neighbors.only_of(allowed))
        settings, biases = predictor.settings, predictor.baseline.artists
        sample = np.flatnonzero(row_counts(predictor.ratings.matrix))[:SAMPLED_RATERS]
        self.usual = (
            float(np.quantile(_largest(predictor.raters(sample)), 0.75)) if len(sample) else 0.0
        )
        nearest, reverse = predictor.neighbors.nearest, predictor.neighbors.reverse
        totals = row_sums(nearest, nearest.data) + row_sums(reverse, reverse.data)
        ceilings = biases + self.usual * divide(totals, totals + settings.damping)
        if settings.formula in (1, 3) or settings.center != "baseline":
            ceilings[:] = np.inf
        ceilings[~allowed] = -np.inf
        self.numbering = Numbering.by_use(ceilings)
        labels, order = self.numbering.labels, np.argsort(-biases, kind="stable")
        by_baseline = unsigned(self.numbering.numbers[order[allowed[order]]].view(np.int32))
        self.catalogue = Catalogue(labels, by_baseline, fixed(ceilings[labels], np.float64))
        self.influence = self.predictor.influence(labels)

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        raters = self.predictor.raters(rows)
        headroom = raters.centers + np.maximum(_largest(raters) - self.usual, 0) + 1e-6
        top = predict_top(
            self.influence,
            raters,
            headroom,
            self.catalogue,
            self.numbering.of(excluded.pairs),
            Bars.of(excluded),
            k,
        )
        return top._replace(rows=rows, scores=self.predictor.ratings.clip(top.scores))


def _largest(raters: Raters) -> Array:
    """Each user's largest deviation, or 0."""
    counts = np.diff(raters.deviations.starts).astype(np.int64)
    largest = np.zeros(len(counts), np.float32)
    np.maximum.at(largest, np.repeat(np.arange(len(counts)), counts), raters.deviations.values)
    return largest
