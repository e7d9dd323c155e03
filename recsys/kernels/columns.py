"""Sums down the columns of a sparse matrix, without a transposed or a float64 copy of it."""

import numpy as np

from recsys.data.sparse import Array, Matrix
from recsys.kernels.accumulate import ONE, Sparse, sparse
from recsys.kernels.compiler import kernel


def column_sums(matrix: Matrix, squared: bool = False) -> Array:
    """Of the entries or of their squares, in float64."""
    sums = np.zeros(matrix.shape[1])
    _column_sums(sparse(matrix), squared, sums)
    return sums


def refit_rows(
    matrix: Matrix, totals: Array, divisors: Array, columns: Array
) -> tuple[Array, Array]:
    """Each row's bias `(total − Σ its columns' biases) / divisor`, and each column's Σ of them."""
    rows, sums = np.empty(matrix.shape[0]), np.zeros(matrix.shape[1])
    _refit_rows(sparse(matrix), totals, divisors.astype(np.float64), columns, rows, sums)
    return rows, sums


@kernel
def _column_sums(matrix: Sparse, squared: bool, sums: Array) -> None:
    for entry in range(matrix.starts[-1]):
        value = np.float64(matrix.values[entry])
        sums[matrix.columns[entry]] += value * value if squared else value


@kernel
def _refit_rows(
    matrix: Sparse, totals: Array, divisors: Array, columns: Array, rows: Array, sums: Array
) -> None:
    for row in range(np.uint64(len(rows))):
        total = 0.0
        for entry in range(matrix.starts[row], matrix.starts[row + ONE]):
            total += columns[matrix.columns[entry]]
        bias = rows[row] = (totals[row] - total) / divisors[row]
        for entry in range(matrix.starts[row], matrix.starts[row + ONE]):
            sums[matrix.columns[entry]] += bias
