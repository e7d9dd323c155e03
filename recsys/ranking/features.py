"""The features of a block of users' candidates."""

from collections.abc import Iterable, Sequence

import numpy as np

from recsys.data.sparse import Array, Matrix, divide, per_entry, row_counts, row_sums

ENTRIES_PER_USER = 2048
"""For `row_blocks`: about what one user's features and dense scores take."""


def score_features(
    candidates: Matrix, scores: Iterable[Array], proposed: Array | None = None
) -> list[Array]:
    """Two features for each score: itself, and its ratio to the best among the user's candidates.

    With `proposed`, only the candidates where it is true count towards the best.
    """
    filled, features = np.flatnonzero(row_counts(candidates)), []
    for score in scores:
        values, best = score.astype(np.float32), np.zeros(candidates.shape[0], np.float32)
        best[filled] = np.maximum.reduceat(
            values if proposed is None else values * proposed, candidates.indptr[filled]
        )
        features += [values, values * per_entry(candidates, divide(1, np.maximum(best, 0)))]
    return features


def stacked(features: Sequence[Array]) -> Array:
    """Candidates × features."""
    return np.ascontiguousarray(np.array(features, np.float32).T)


def mainstream(likes: Matrix, fans: Array) -> Array:
    """For each row, the mean logarithm of its artists' numbers of fans."""
    return divide(row_sums(likes, np.log(fans[likes.indices])), row_counts(likes))
