"""Products of sparse rows with dense factors, and dot products of factors at chosen pairs."""

from collections.abc import Sequence

import numpy as np

from recsys.data.sparse import Array, Matrix, divide
from recsys.kernels.accumulate import AHEAD, LINE, ONE, ZERO, Sparse, fixed, sparse
from recsys.kernels.compiler import kernel, prefetch

LARGEST = 127
"""Of a quantised coordinate. Sums of products of such integers are exact in any order, so a user's
scores do not depend on who else is in the block, nor on the processor."""
BAND = 64
"""Rows of dense scores that are computed at a time."""


def multiply(left: Matrix, dense: Array, scales: Array | None = None) -> Array:
    """`left @ dense` in float32. An int8 `dense` may come with a scale for each of its rows."""
    out = np.zeros((left.shape[0], dense.shape[1]), np.float32)
    multiply_into(out, left, dense, scales, slice(0, len(out)))
    return out


def multiply_into(
    out: Array, left: Matrix, dense: Array, scales: Array | None, rows: slice
) -> None:
    """Add these rows of `multiply(left, dense, scales)` to the same rows of `out`."""
    whole, scales = sparse(left), fixed(np.zeros(0) if scales is None else scales, np.float32)
    some = whole._replace(starts=whole.starts[rows.start : rows.stop + 1])
    _multiply(some, fixed(dense, dense.dtype.type), scales, out[rows])


def dots_with_rows(dense: Array, matrix: Matrix) -> Array:
    """`dense @ matrix.T`, a band of rows at a time, which is transposed while it is cached."""
    out = np.empty((len(dense), matrix.shape[0]), np.float32)
    for first in range(0, len(dense), BAND):
        out[first : first + BAND] = multiply(matrix, dense[first : first + BAND].T).T
    return out


def gram_times(matrix: Matrix, dense: Array) -> Array:
    """`matrix.T @ matrix @ dense`, in one pass and without a transposed copy."""
    out = np.zeros(dense.shape, np.float32)
    _gram_times(sparse(matrix), fixed(dense, np.float32), np.empty(dense.shape[1], np.float32), out)
    return out


def quantised(vectors: Array) -> tuple[Array, Array]:
    """Each row as int8, and the scale that restores it."""
    out, scales = np.empty(vectors.shape, np.int8), np.empty(len(vectors), np.float32)
    vectors = fixed(vectors, np.float32)
    _quantise(vectors, vectors.view(np.int32), out, scales)
    return out, scales


def unit_quantised(vectors: Array) -> Array:
    """Each row as int8, with a length of `LARGEST`, or else 0."""
    return np.rint(vectors * divide(LARGEST, np.linalg.norm(vectors, axis=1))[:, None]).astype(
        np.int8
    )


def exact_dots(left: Array, right: Array) -> Array:
    """`left @ right.T` for int8 rows. BLAS sums them in float32, which holds every sum exactly."""
    return left.astype(np.float32) @ right.astype(np.float32).T


def sparse_dots(left: Array, right: Matrix, wanted: Matrix) -> Array:
    """For each stored (i, j) of `wanted`, the dot product of dense row i and sparse row j."""
    out = np.empty(wanted.nnz, np.float32)
    _sparse_dots(fixed(left, np.float32), sparse(right), sparse(wanted), out)
    return out


def partial_dots(
    left: Array, right: Array, wanted: Matrix, ends: Sequence[int], scales: tuple[Array, Array]
) -> Array:
    """Row b has, for each stored (i, j) of `wanted`, the int8 `left[i] · right[j]` to `ends[b]`.

    That is multiplied by `scales[0][i]` and `scales[1][j]`.
    """
    out = np.zeros((len(ends), wanted.nnz), np.float32)
    vectors = fixed(left, np.int8), fixed(right, np.int8)
    factors = fixed(scales[0], np.float32), fixed(scales[1], np.float32)
    _partial_dots(*vectors, *factors, sparse(wanted), fixed(np.array(ends), np.uint64), out)
    return out


@kernel
def _quantise(vectors: Array, bits: Array, out: Array, scales: Array) -> None:
    width = np.uint64(vectors.shape[1])
    for row in range(len(vectors)):
        own, own_bits, rounded, largest = vectors[row], bits[row], out[row], np.int32(0)
        for place in range(width):  # Without their signs, floats are in the order of their bits.
            largest = max(largest, np.int32(own_bits[place] & 0x7FFFFFFF))
        scale = scales[row] = np.int32(largest).view(np.float32) / np.float32(LARGEST)
        inverse = np.float32(1) / scale if scale > 1e-30 else np.float32(0)
        for place in range(width):
            rounded[place] = np.int32(np.rint(own[place] * inverse))


@kernel
def _gram_times(matrix: Sparse, dense: Array, total: Array, out: Array) -> None:
    width, last = np.uint64(dense.shape[1]), np.uint64(len(matrix.columns))
    for row in range(np.uint64(len(matrix.starts) - 1)):
        total[:] = 0
        for entry in range(matrix.starts[row], matrix.starts[row + ONE]):
            for place in range(ZERO, width, LINE):
                prefetch(dense, matrix.columns[min(entry + LINE, last - ONE)] * width + place)
                prefetch(out, matrix.columns[entry] * width + place)
            weight, vector = matrix.values[entry], dense[matrix.columns[entry]]
            for place in range(width):
                total[place] += weight * vector[place]
        for entry in range(matrix.starts[row], matrix.starts[row + ONE]):
            weight, sums = matrix.values[entry], out[matrix.columns[entry]]
            for place in range(width):
                sums[place] += weight * total[place]


@kernel
def _multiply(left: Sparse, dense: Array, scales: Array, out: Array) -> None:
    width, last = np.uint64(dense.shape[1]), np.uint64(len(left.columns))
    line = np.uint64(64 // dense.itemsize)
    for row in range(np.uint64(len(out))):
        total = out[row]
        for entry in range(left.starts[row], left.starts[row + ONE]):
            if entry + AHEAD < last:
                for place in range(ZERO, width, line):
                    prefetch(dense, left.columns[entry + AHEAD] * width + place)
            weight, vector = left.values[entry], dense[left.columns[entry]]
            if len(scales):
                weight *= scales[left.columns[entry]]
            for place in range(width):
                total[place] += weight * np.float32(vector[place])


@kernel
def _partial_dots(
    left: Array,
    right: Array,
    left_scales: Array,
    right_scales: Array,
    wanted: Sparse,
    ends: Array,
    out: Array,
) -> None:
    width, last = np.uint64(right.shape[1]), np.uint64(len(wanted.columns))
    for row in range(np.uint64(len(left))):
        own = left[row]
        if left_scales[row] == 0:
            continue
        for entry in range(wanted.starts[row], wanted.starts[row + ONE]):
            if entry + AHEAD < last:
                for place in range(ZERO, width, np.uint64(64)):
                    prefetch(right, wanted.columns[entry + AHEAD] * width + place)
                prefetch(right_scales, np.uint64(wanted.columns[entry + AHEAD]))
            scale = left_scales[row] * right_scales[wanted.columns[entry]]
            other, start, total = right[wanted.columns[entry]], ZERO, np.int32(0)
            for band, end in enumerate(ends):
                for place in range(start, end):
                    total = np.int32(total + np.int32(own[place]) * np.int32(other[place]))
                out[band, entry], start = np.float32(total) * scale, end


@kernel
def _sparse_dots(left: Array, right: Sparse, wanted: Sparse, out: Array) -> None:
    for row in range(np.uint64(len(left))):
        for pair in range(wanted.starts[row], wanted.starts[row + ONE]):
            other, total = wanted.columns[pair], np.float32(0)
            for entry in range(right.starts[other], right.starts[other + ONE]):
                total += left[row, right.columns[entry]] * right.values[entry]
            out[pair] = total
