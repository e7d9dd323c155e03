"""The leading singular vectors of a sparse matrix, by subspace iteration (Halko et al., 2011)."""

from functools import partial
from itertools import pairwise

import numpy as np

from recsys.data.hashing import signs, uniform
from recsys.data.sparse import Array, Matrix, row_counts
from recsys.kernels.engine import BLOCK_ROWS, Engine
from recsys.kernels.factors import gram_times, multiply_into

ITERATIONS, OVERSAMPLING = 5, 16
SAMPLED_ENTRIES = 2_000_000
"""With more entries, a sample of the rows finds the subspace, and one pass over all refines it."""
ENTRIES_PER_TASK = 200_000
BAND = 32
"""The pass over all rows is shared out by bands of this many vectors."""


def singular_vectors(
    matrix: Matrix, rank: int, seeds: Array, engine: Engine
) -> tuple[Array, Array]:
    """The right singular vectors as columns, and their singular values over the largest.

    `seeds` has a uint64 for each row, from which its random start is derived. So a row keeps its
    start when others come and go, and a small change in the matrix moves the result only a little.
    """
    share = SAMPLED_ENTRIES / max(matrix.nnz, 1)
    rows = np.flatnonzero((uniform(seeds) < share) & (row_counts(matrix) > 0))
    transposed = matrix[rows].T.tocsr()
    # In a sample, a column with one entry is only noise.
    columns = np.flatnonzero(row_counts(transposed) > (1 if share < 1 else 0))
    times, transposed = partial(_times, engine), transposed[columns]
    sample, left = transposed.T.tocsr(), signs(seeds[rows], rank + OVERSAMPLING)
    for _ in range(ITERATIONS):
        # Rounding these to bytes would be faster, but lists would then change twice as much.
        left = times(sample, times(transposed, left))
        left = left @ _orthonormalising(left.T @ left)[0]
    right = times(transposed, left)
    basis, values = _orthonormalising(right.T @ right)
    vectors = np.zeros((matrix.shape[1], min(rank, len(values))), np.float32)
    vectors[columns] = right @ basis[:, :rank]
    if share < 1:
        del right
        vectors, values = _refined(matrix, vectors, engine)
    return vectors, (values[:rank] / values.max(initial=1e-30)).astype(np.float32)


def _refined(matrix: Matrix, vectors: Array, engine: Engine) -> tuple[Array, Array]:
    """One more iteration, over all the rows. It overwrites `vectors`."""
    product = np.empty_like(vectors)

    def multiply(first: int) -> None:
        product[:, first : first + BAND] = gram_times(matrix, vectors[:, first : first + BAND])

    list(engine.local().map(multiply, range(0, vectors.shape[1], BAND)))
    grams = engine.together(lambda: vectors.T @ product, lambda: product.T @ product)
    left = _orthonormalising(grams[0])[0]
    right, values = _orthonormalising(left.T @ grams[1].astype(np.float64) @ left)
    vectors, basis = vectors[:, : len(values)], left @ right

    def rotate(first: int) -> None:
        vectors[first : first + BLOCK_ROWS] = product[first : first + BLOCK_ROWS] @ basis

    list(engine.local().map(rotate, range(0, len(vectors), BLOCK_ROWS)))
    return vectors, values


def _times(engine: Engine, left: Matrix, dense: Array) -> Array:
    out, dense = np.zeros((left.shape[0], dense.shape[1]), np.float32), np.ascontiguousarray(dense)
    starts = np.searchsorted(left.indptr, np.arange(ENTRIES_PER_TASK, left.nnz, ENTRIES_PER_TASK))
    pieces = [slice(*ends) for ends in pairwise([0, *starts, left.shape[0]])]
    task = partial(multiply_into, out, left, dense, None)
    list(engine.local().map(task, pieces) if len(pieces) > 1 else map(task, pieces))
    return out


def _orthonormalising(gram: Array) -> tuple[Array, Array]:
    """From `A.T @ A`: what turns A into its left singular vectors, and their values, falling."""
    squares, directions = np.linalg.eigh(gram.astype(np.float64))
    kept = np.flatnonzero(squares > 1e-6 * squares.max(initial=0))[::-1]
    values = np.sqrt(squares[kept])
    return (directions[:, kept] / values).astype(np.float32), values
