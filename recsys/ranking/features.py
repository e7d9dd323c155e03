"""The features of a block of users' candidates."""

from collections.abc import Sequence

import numpy as np

from recsys.data.sparse import Array, Matrix, divide, gather, row_counts, row_sums
from recsys.kernels.perceptron import relative_to_best

ENTRIES_PER_USER = 2048
"""For `row_blocks`: about what one user's features and dense scores take."""


def feature_table(
    candidates: Matrix,
    scores: Sequence[Array],
    side_features: Sequence[Array],
    proposed: Array | None = None,
) -> Array:
    """Features × candidates: the scores, each over its best for the user, then side features.

    With `proposed`, only the candidates where it is true count towards the best.
    """
    table = np.empty((2 * len(scores) + len(side_features), candidates.nnz), np.float32)
    counted = np.ones(candidates.nnz, np.bool_) if proposed is None else proposed
    for place, values in enumerate(scores):
        table[place] = values
        relative_to_best(table[place], candidates.indptr, counted, table[len(scores) + place])
    for place, values in enumerate(side_features, 2 * len(scores)):
        table[place] = values
    return table


def mainstream(likes: Matrix, fans: Array) -> Array:
    """For each row, the mean logarithm of its artists' numbers of fans."""
    found = gather(fans, likes.indices)
    return divide(row_sums(likes, np.log(found, out=found)), row_counts(likes))
