"""Learns from hold-outs to score a panel's candidates.

The score mixes two estimates of the log-odds: boosted trees, and a logistic regression. The trees
find interactions; the regression is smooth, and steadier when there is little data.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from recsys.data.sparse import Array, Matrix, divide, row_of_entries, values_at
from recsys.kernels.engine import Engine, row_blocks
from recsys.models.learning.panel import Panel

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
    panel: Panel, users: Array, mask: Matrix, held: Matrix, engine: Engine
) -> list[Examples]:
    def gather(rows: Array) -> Examples:
        candidates, features = panel.examine(rows, mask[rows])
        hits = values_at(held, rows[row_of_entries(candidates)], candidates.indices) != 0
        return Examples(rows, candidates, features, hits)

    return list(engine.local().map(gather, row_blocks(users, Panel.ENTRIES_PER_ROW)))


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


class Learner:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        """`trees` is the bytes of XGBoost's own format, which its later versions also read."""
        import xgboost

        self.arrays = {name: arrays[name] for name in ("trees", "scales", "weights", "activity")}
        self.regression = Regression(arrays["scales"], arrays["weights"], arrays["activity"])
        self.booster = xgboost.Booster(
            {"nthread": 1}, model_file=bytearray(arrays["trees"].tobytes())
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Learner, (self.arrays,)

    @staticmethod
    def learn(
        examples: Sequence[Examples], activity: int, random: np.random.Generator, engine: Engine
    ) -> "Learner | None":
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
        return Learner({"trees": trees, **vars(regression)})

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
