"""Learns from held-out rows to score candidates by their features.

The score mixes two estimates of the log-odds: boosted trees, and a logistic regression. The trees
find interactions; the regression is smooth, and steadier when there is little data.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from recsys.data.sparse import Array, Matrix, divide, row_of_entries, values_at
from recsys.kernels.engine import Engine, row_blocks
from recsys.ranking.features import ENTRIES_PER_USER

ROUNDS, BINS = 100, 64
PARAMETERS = {
    "objective": "binary:logistic",
    "eta": 0.1,
    "max_depth": 5,
    "min_child_weight": 10,
    "colsample_bynode": 0.4,
    "max_bin": BINS,
    # More threads would sum in another order, and results must not depend on the thread count.
    "nthread": 1,
}
MISSES_KEPT = 0.3
"""The share of the candidates that were not held out which the trees are shown."""
TREES_SHARE = 0.3
RIDGE, NEWTON_STEPS = 10, 8
FEWEST_HITS = 300
"""With fewer held-out rows among the candidates, trees would learn noise."""


class Examples(NamedTuple):
    """A block of users' candidates."""

    rows: Array
    candidates: Matrix
    features: Array
    hits: Array
    """Whether each candidate was held out."""


def gather_examples(
    describe: Callable[[Array], tuple[Matrix, Array]], users: Array, held: Matrix, engine: Engine
) -> list[Examples]:
    """`describe` gives the candidates and features of some of the users."""

    def gather(rows: Array) -> Examples:
        candidates, features = describe(rows)
        hits = values_at(held, rows[row_of_entries(candidates)], candidates.indices) != 0
        return Examples(rows, candidates, features, hits)

    return list(engine.local().map(gather, row_blocks(users, ENTRIES_PER_USER)))


@dataclass(frozen=True)
class Regression:
    """On compressed features, each with a second weight that fades as the user's activity grows."""

    scales: Array
    weights: Array
    """Two for each feature, then the constant."""
    activity: Array
    """The place of the feature that measures activity, as an array of one."""

    @staticmethod
    def fit(features: Array, hits: Array, activity: int) -> "Regression":
        scales = divide(1, np.abs(features).mean(axis=0))
        blank = Regression(scales, np.zeros(2 * len(scales) + 1), np.array([activity]))
        compressed, fading = blank._inputs(features)
        inputs = np.column_stack([compressed, compressed * fading, np.ones(len(hits))])
        weights = blank.weights
        for _ in range(NEWTON_STEPS):
            chance = expit(inputs @ weights)
            curvature = (inputs.T * (chance * (1 - chance))) @ inputs + RIDGE * np.eye(len(weights))
            weights = weights + np.linalg.solve(
                curvature, inputs.T @ (hits - chance) - RIDGE * weights
            )
        return replace(blank, weights=weights.astype(np.float32))

    def terms(self, features: Array) -> Array:
        """Each feature's part of each candidate's log-odds, less the constant."""
        compressed, fading = self._inputs(features)
        steady, faded = self.weights[:-1].reshape(2, -1)
        compressed *= steady + fading * faded
        return compressed

    def _inputs(self, features: Array) -> tuple[Array, Array]:
        fading = np.maximum(features[:, self.activity], 1) ** np.float32(-0.5)
        return _arcsinh(features * self.scales), fading


def _arcsinh(values: Array) -> Array:
    """NumPy vectorises its own only for AVX-512, but its logarithm on most processors."""
    size = np.minimum(np.abs(values), 1e18)  # so that the square fits a float32
    size += np.sqrt(size * size + 1)
    return np.copysign(np.log(size, out=size), values, out=size)


@dataclass(frozen=True)
class Reranker:
    trees: Array
    """The bytes of XGBoost's own format."""
    regression: Regression

    @cached_property
    def booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.trees.tobytes()))

    @staticmethod
    def learn(
        examples: Sequence[Examples], activity: int, random: np.random.Generator, engine: Engine
    ) -> "Reranker | None":
        """None if there is too little to learn from."""
        if sum(int(block.hits.sum()) for block in examples) < FEWEST_HITS:
            return None
        shown = [block.hits | (random.random(len(block.hits)) < MISSES_KEPT) for block in examples]
        features = np.concatenate(
            [block.features[s] for block, s in zip(examples, shown, strict=True)]
        )
        hits = np.concatenate([block.hits[s] for block, s in zip(examples, shown, strict=True)])
        trees, regression = engine.together(
            partial(_grow_trees, features, hits, int(random.integers(2**31))),
            partial(Regression.fit, features, hits, activity),
        )
        return Reranker(trees, regression)

    def score(self, features: Array) -> Array:
        """Log-odds, up to a constant, that each candidate would be taken up."""
        if not len(features):
            return np.zeros(0, np.float32)
        trees = self.booster.inplace_predict(
            features, predict_type="margin", validate_features=False
        )
        return _mix(
            trees, self.regression.terms(features).sum(axis=1) + self.regression.weights[-1]
        )

    def shares(self, features: Array) -> Array:
        """Each feature's part of one score (of the trees', by Shapley), then the constant."""
        import xgboost

        trees = self.booster.predict(
            xgboost.DMatrix(features[None], nthread=1), pred_contribs=True
        )[0]
        return _mix(
            trees, np.append(self.regression.terms(features[None]), self.regression.weights[-1])
        )


def _mix(trees: Array, regression: Array) -> Array:
    return TREES_SHARE * trees + (1 - TREES_SHARE) * regression


def _grow_trees(features: Array, hits: Array, seed: int) -> Array:
    import xgboost

    data = xgboost.QuantileDMatrix(features, hits, max_bin=BINS, nthread=1)
    return np.frombuffer(
        xgboost.train(PARAMETERS | {"seed": seed}, data, ROUNDS).save_raw("ubj"), np.uint8
    )
