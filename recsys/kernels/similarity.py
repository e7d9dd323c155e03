"""Each column's most similar other columns, with the number of rows they share."""

from typing import NamedTuple

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, divide, row_counts
from recsys.kernels.accumulate import ZERO, Int, Sparse, drain, fixed, sparse
from recsys.kernels.columns import column_sums
from recsys.kernels.compiler import kernel, step
from recsys.kernels.product import Numbering, multiply_row, read_row
from recsys.kernels.select import Scratch, ranked, select

NOISE = 1e-7
"""A cosine below this is taken for 0 with a rounding error."""


class Cosines:
    """Scores columns a and b as `cos(a, b) · n / (n + shrinkage)`, given n ≥ `min_common` rows.

    The norms are over whole columns, or with `common_norms` over the rows that both have.
    """

    def __init__(
        self, matrix: Matrix, shrinkage: float, min_common: int, common_norms: bool = False
    ) -> None:
        columns = matrix.T.tocsr()
        self.numbering = Numbering.by_use(row_counts(columns))
        norms = np.sqrt(column_sums(matrix, squared=True))
        left, right = sparse(columns), self.numbering.of(matrix)
        squares = (left, right, left, right)
        if common_norms:
            one = fixed(np.ones(matrix.nnz), np.float32)
            squares = (
                left._replace(values=fixed(left.values**2, np.float32)),
                right._replace(values=one),
                left._replace(values=one),
                right._replace(values=fixed(right.values**2, np.float32)),
            )
        self.inputs = _Inputs(
            left,
            right,
            squares,
            common_norms,
            fixed(divide(1.0, norms)[self.numbering.labels], np.float64),
            float(norms.max(initial=0)),
            float(shrinkage),
            min_common,
            self.numbering.labels,
            self.numbering.numbers,
        )

    def top(self, columns: Array, k: int) -> RankedLists:
        width = len(self.numbering.labels)
        spare = (np.empty(width, np.uint32), np.empty(width), np.empty(width))
        return ranked(_top, (self.inputs, spare), columns, k, width)


class _Inputs(NamedTuple):
    left: Sparse
    right: Sparse
    squares: tuple[Sparse, Sparse, Sparse, Sparse]
    common_norms: bool
    inverse_norms: Array
    largest_norm: float
    shrinkage: float
    min_common: int
    labels: Array
    numbers: Array


@kernel
def _top(
    arguments: tuple[_Inputs, tuple[Array, Array, Array]],
    rows: Array,
    k: int,
    memory: Scratch,
    keys: Array,
) -> None:
    inputs, (spare, scales, other_squares) = arguments
    sums, touched, totals = memory.sums, memory.touched, memory.totals
    squares = inputs.squares
    for i, row in enumerate(rows):
        own = inputs.inverse_norms[inputs.numbers[row]]
        count = 0
        # One pass finds both the dot product and n. Each term also adds `unit`, a power of two
        # far above any dot product, so n is the sum divided by `unit` and rounded.
        unit = 2.0 ** np.ceil(np.log2(4 * inputs.largest_norm / own))
        if own > 0 and inputs.left.starts[row + 1] - inputs.left.starts[row] >= inputs.min_common:
            count = multiply_row(inputs.left, row, inputs.right, unit, sums, touched)
            sums[inputs.numbers[row]] = 0
            count = drain(sums, touched, count, (inputs.min_common - 0.5) * unit, totals)
        if inputs.common_norms and count:
            read_row(squares[0], row, squares[1], touched[:count], sums, spare, scales)
            read_row(squares[2], row, squares[3], touched[:count], sums, spare, other_squares)
            for j in range(np.uint64(count)):
                norms = np.sqrt(scales[j] * other_squares[j])
                scales[j] = 1 / norms if norms > 0 else 0.0
        else:
            for j in range(np.uint64(count)):
                scales[j] = own * inputs.inverse_norms[touched[j]]
        count = _score(memory, count, scales, unit, inputs.shrinkage)
        select(memory, count, inputs.labels, k, keys[i])


@step
def _score(memory: Scratch, count: Int, scales: Array, unit: float, shrinkage: float) -> Int:
    """Turn the totals into scores, and keep the positive ones. Returns how many there are."""
    totals, scores, touched = memory.totals, memory.scores, memory.touched
    per_unit, positive = 1 / unit, 0
    for j in range(np.uint64(count)):  # Filtering is a second loop, so that this one vectorises.
        common = np.rint(totals[j] * per_unit)
        cosine = (totals[j] - common * unit) * scales[j]
        score = min(cosine, 1.0) * common / (common + shrinkage)
        scores[j] = score if cosine > NOISE else 0.0
        positive += cosine > NOISE
    if positive < count:
        kept = ZERO
        for j in range(np.uint64(count)):
            touched[kept], scores[kept] = touched[j], scores[j]
            kept += np.uint64(scores[j] > 0)
        return np.int64(kept)
    return count
