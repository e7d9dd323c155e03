"""Boosted trees that rank a panel's candidates, learned from hold-outs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from recsys.arrays import Array, Matrix, row_of_entries, values_at
from recsys.models.engine import Engine, row_blocks
from recsys.models.learning.panel import Panel

ROUNDS = 100
PARAMETERS = {
    "objective": "binary:logistic",
    "eta": 0.1,
    "max_depth": 5,
    "min_child_weight": 10,
    "colsample_bynode": 0.4,
    "max_bin": 64,
    # More threads would sum in another order, and results must not depend on the thread count.
    "nthread": 1,
}
MISSES_KEPT = 0.3
"""The share of the candidates that were not held out which the trees are shown."""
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


class Trees:
    def __init__(self, model: Array) -> None:
        """`model` is the bytes of XGBoost's own format, which its later versions also read."""
        import xgboost

        self.model = model
        self.booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(model.tobytes()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Trees, (self.model,)

    @staticmethod
    def learn(
        examples: Sequence[Examples], rising: Sequence[bool], random: np.random.Generator
    ) -> "Trees | None":
        """None if there is too little to learn from. A `rising` feature never lowers a score."""
        if sum(int(block.hits.sum()) for block in examples) < FEWEST_HITS:
            return None
        import xgboost

        shown = [block.hits | (random.random(len(block.hits)) < MISSES_KEPT) for block in examples]
        features = np.concatenate(
            [block.features[s] for block, s in zip(examples, shown, strict=True)]
        )
        hits = np.concatenate([block.hits[s] for block, s in zip(examples, shown, strict=True)])
        data = xgboost.QuantileDMatrix(features, hits, max_bin=64, nthread=1)
        chosen = {
            "seed": int(random.integers(2**31)),
            "monotone_constraints": tuple(map(int, rising)),
        }
        booster = xgboost.train(PARAMETERS | chosen, data, ROUNDS)
        return Trees(np.frombuffer(booster.save_raw("ubj"), np.uint8))

    def score(self, features: Array) -> Array:
        """Log-odds, up to a constant, that each candidate would be taken up."""
        if not len(features):
            return np.zeros(0, np.float32)
        return np.asarray(
            self.booster.inplace_predict(features, predict_type="margin", validate_features=False)
        )

    def shares(self, features: Array) -> Array:
        """Shapley values of one candidate's features, then the constant. They sum to its score."""
        import xgboost

        return np.asarray(
            self.booster.predict(xgboost.DMatrix(features[None], nthread=1), pred_contribs=True)[0]
        )
