"""The leading singular vectors of a sparse matrix, by subspace iteration (Halko et al., 2011)."""

from functools import partial
from itertools import pairwise

import numpy as np

from recsys.data.hashing import uniform
from recsys.data.sparse import Array, Matrix
from recsys.kernels.engine import Engine
from recsys.kernels.factors import multiply_into

ITERATIONS, OVERSAMPLING = 5, 16
SAMPLED_ENTRIES = 2_000_000
"""With more entries, a sample of the rows finds the subspace, and one pass over all refines it."""
ENTRIES_PER_TASK = 200_000


def singular_vectors(
    matrix: Matrix, rank: int, seeds: Array, engine: Engine
) -> tuple[Array, Array]:
    """The right singular vectors as columns, and their singular values over the largest.

    `seeds` has a uint64 for each row, from which its random start is derived. So a row keeps its
    start when others come and go, and a small change in the matrix moves the result only a little.
    """
    times, sample = partial(_times, engine), matrix
    if matrix.nnz > SAMPLED_ENTRIES:
        sampled = np.flatnonzero(uniform(seeds) < SAMPLED_ENTRIES / matrix.nnz)
        sample, seeds = matrix[sampled], seeds[sampled]
    transposed = sample.T.tocsr()
    starts = seeds[:, None] + np.arange(1, rank + OVERSAMPLING + 1, dtype=np.uint64)
    left = uniform(starts).astype(np.float32) - np.float32(0.5)
    for _ in range(ITERATIONS):
        left = _orthonormal(times(sample, times(transposed, left)))[0]
    if sample is not matrix:
        right = _orthonormal(times(transposed, left))[0][:, :rank]
        left, transposed = _orthonormal(times(matrix, right))[0], matrix.T.tocsr()
    right, values = _orthonormal(times(transposed, left))
    return np.ascontiguousarray(right[:, :rank]), (
        values[:rank] / values.max(initial=1e-30)
    ).astype(np.float32)


def _times(engine: Engine, left: Matrix, dense: Array) -> Array:
    out, dense = np.zeros((left.shape[0], dense.shape[1]), np.float32), np.ascontiguousarray(dense)
    starts = np.searchsorted(left.indptr, np.arange(ENTRIES_PER_TASK, left.nnz, ENTRIES_PER_TASK))
    pieces = [slice(*ends) for ends in pairwise([0, *starts, left.shape[0]])]
    task = partial(multiply_into, out, left, dense)
    list(engine.local().map(task, pieces) if len(pieces) > 1 else map(task, pieces))
    return out


def _orthonormal(tall: Array) -> tuple[Array, Array]:
    """The left singular vectors and the singular values of a tall array, the largest first."""
    squares, directions = np.linalg.eigh((tall.T @ tall).astype(np.float64))
    kept = np.flatnonzero(squares > 1e-6 * squares.max(initial=0))[::-1]
    values = np.sqrt(squares[kept])
    return tall @ (directions[:, kept] / values).astype(np.float32), values
