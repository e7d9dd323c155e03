"""Helpers for CSR matrices. Rows and columns are positions."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = csr_array

CHUNK = 1 << 16
"""Entries at a time, where a temporary array should stay in the processor's cache."""


def index_type(size: int) -> type[np.signedinteger[Any]]:
    return np.int32 if size < 2**31 else np.int64


def from_counts(counts: Array, columns: Array, values: Array, width: int) -> Matrix:
    """A matrix whose row i holds the next `counts[i]` entries, in the order given."""
    starts = np.zeros(len(counts) + 1, index_type(len(columns)))
    np.cumsum(counts, out=starts[1:])
    return csr_array((values, columns, starts), shape=(len(counts), width))


def from_pairs(rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    """A 0/1 matrix, whatever the order of the pairs and however often each is given."""
    where = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
    return ones(csr_array((np.ones(len(rows), np.bool_), where), shape=shape))


def with_values(matrix: Matrix, values: Array) -> Matrix:
    """The same entries with other values. The index arrays are shared, not copied."""
    values = values.astype(np.float32, copy=False)
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def ones(matrix: Matrix) -> Matrix:
    """1 at each stored entry, stored zeros included."""
    return with_values(matrix, np.ones(matrix.nnz, np.float32))


def union(*matrices: Matrix) -> Matrix:
    """True wherever any of the matrices stores an entry, a stored 0 included."""
    first, *others = (
        csr_array(
            (np.ones(matrix.nnz, np.bool_), matrix.indices, matrix.indptr), shape=matrix.shape
        )
        for matrix in [matrix for matrix in matrices if matrix.nnz] or matrices[:1]
    )
    united = sum(others, first)
    return first if united.nnz == first.nnz else united  # which shares the first one's indices


def keep_entries(matrix: Matrix, keep: Array) -> Matrix:
    """Only the stored entries where `keep` is true."""
    if keep.all():
        return matrix
    counts = row_sums(matrix, keep, np.int64)
    return from_counts(counts, matrix.indices[keep], matrix.data[keep], matrix.shape[1])


def row_counts(matrix: Matrix) -> Array:
    return np.diff(matrix.indptr)


def row_sums(matrix: Matrix, values: Array, dtype: type = np.float64) -> Array:
    """For each row, the sum of `values`, which has a value for each stored entry."""
    sums: Array = np.zeros(matrix.shape[0], dtype)
    filled = np.flatnonzero(row_counts(matrix))
    for first in range(0, len(filled), 4096):  # reduceat first converts all that it is given
        rows = filled[first : first + 4096]
        start, end = matrix.indptr[rows[0]], matrix.indptr[rows[-1] + 1]
        sums[rows] = np.add.reduceat(values[start:end], matrix.indptr[rows] - start, dtype=dtype)
    return sums


def column_counts(matrix: Matrix) -> Array:
    counts = np.zeros(matrix.shape[1], np.int64)
    np.add.at(counts, matrix.indices, 1)  # bincount would first copy the indices to 64 bits
    return counts


def per_entry(matrix: Matrix, row_values: Array) -> Array:
    """Each row's value, repeated for each of its stored entries."""
    return np.repeat(row_values, row_counts(matrix))


def gather(values: Array, places: Array) -> Array:
    """`values[places]`, in half the time: NumPy indexes slowly by 32-bit integers."""
    out = np.empty((len(places), *values.shape[1:]), values.dtype)
    for first in range(0, len(places), CHUNK):
        some = slice(first, first + CHUNK)
        values.take(places[some], axis=0, out=out[some], mode="wrap")
    return out


def row_of_entries(matrix: Matrix) -> Array:
    return per_entry(matrix, np.arange(matrix.shape[0], dtype=np.int32))


def values_at(matrix: Matrix, rows: Array, columns: Array) -> Array:
    """`matrix[rows[i], columns[i]]` for each i, 0 where nothing is stored."""
    if not len(rows):
        return np.zeros(0, matrix.dtype)
    # Copies, since SciPy fails on some read-only index arrays.
    return np.asarray(matrix[rows.astype(np.int32), columns.astype(np.int32)])


def divide(top: Any, bottom: Array) -> Array:
    """`top / bottom`, and 0 where `bottom` is 0."""
    out = np.zeros(np.broadcast(top, bottom).shape, np.result_type(top, bottom, np.float32))
    return np.divide(top, bottom, out=out, where=bottom != 0)


def scale_rows(matrix: Matrix, factors: Array) -> Matrix:
    values = per_entry(matrix, factors.astype(np.float32, copy=False))
    return with_values(matrix, np.multiply(values, matrix.data, out=values))


def scale_columns(matrix: Matrix, factors: Array) -> Matrix:
    values = gather(factors.astype(np.float32, copy=False), matrix.indices)
    return with_values(matrix, np.multiply(values, matrix.data, out=values))


def row_norms(matrix: Matrix) -> Array:
    return np.sqrt(row_sums(matrix, np.square(matrix.data)))


def unit_rows(matrix: Matrix) -> Matrix:
    return scale_rows(matrix, divide(1, row_norms(matrix)))


def rows_summing_to_one(matrix: Matrix) -> Matrix:
    return scale_rows(matrix, divide(1, row_sums(matrix, matrix.data)))


def only_columns(matrix: Matrix, allowed: Array) -> Matrix:
    return matrix if allowed.all() else keep_entries(matrix, gather(allowed, matrix.indices))


def used_columns(matrix: Matrix) -> tuple[Matrix, Array]:
    """The matrix without its empty columns, and which the others were."""
    used, places = np.unique(matrix.indices, return_inverse=True)
    return from_counts(row_counts(matrix), places.astype(np.int32), matrix.data, len(used)), used


def without(matrix: Matrix, mask: Matrix) -> Matrix:
    """The entries of `matrix` where `mask`, whose stored values are not 0, has none."""
    masked = row_counts(mask) > 0
    rows = np.repeat(np.flatnonzero(masked).astype(np.int32), row_counts(matrix)[masked])
    keep = per_entry(matrix, ~masked)
    keep[~keep] = values_at(mask, rows, matrix.indices[~keep]) == 0
    return keep_entries(matrix, keep)


def only_rows(matrix: Matrix, rows: Array) -> Matrix:
    """With all other rows empty. `rows` must ascend."""
    some, counts = matrix[rows], np.zeros(matrix.shape[0], np.int64)
    counts[rows] = row_counts(some)
    return from_counts(counts, some.indices, some.data, matrix.shape[1])


def symmetric(edges: Matrix) -> Matrix:
    """1 wherever there is an edge in either direction."""
    edges = ones(edges).sorted_indices()
    return ones(edges + edges.T.tocsr())


def empty(rows: int, columns: int) -> Matrix:
    return csr_array((rows, columns), dtype=np.float32)


def entry_numbers(matrix: Matrix, rows: Array, columns: Array) -> Array:
    """Where each (row, column) stands among the stored entries, or −1 if it is not stored."""
    numbers = np.arange(1, matrix.nnz + 1, dtype=index_type(matrix.nnz + 1))
    numbered = csr_array((numbers, matrix.indices, matrix.indptr), shape=matrix.shape)
    return values_at(numbered, rows, columns) - 1


def selects_all(rows: Array, count: int) -> bool:
    """Whether `rows` is 0, 1, … up to `count`, so that selecting them changes nothing."""
    return len(rows) == count and bool((rows == np.arange(count)).all())


def runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])
    return ordered[firsts], np.diff(firsts, append=len(ordered))


def renumbered(matrix: Matrix, columns: Array, width: int) -> Matrix:
    """With column j moved to `columns[j]`, or dropped if that is −1. Merged entries are summed."""
    if (columns < 0).any():
        matrix = keep_entries(matrix, (columns >= 0)[matrix.indices])
    parts = matrix.data.copy(), columns.astype(np.int32)[matrix.indices], matrix.indptr.copy()
    moved = csr_array(parts, (matrix.shape[0], width))
    moved.sum_duplicates()
    return moved
