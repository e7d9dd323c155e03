"""The array types that storage and models hand each other. Rows and columns are positions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = csr_array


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
    return sum(others, first)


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


class Top(NamedTuple):
    """Ranked lists: `rows[i]` owns the next `counts[i]` columns and scores, best first."""

    rows: Array
    counts: Array
    columns: Array
    scores: Array

    def owners(self) -> Array:
        return np.repeat(self.rows, self.counts)

    def ranks(self) -> Array:
        """Each entry's place in its list, from 1."""
        firsts = (np.cumsum(self.counts) - self.counts).astype(index_type(len(self.columns)))
        places = np.arange(1, len(self.columns) + 1, dtype=firsts.dtype)
        return (places - np.repeat(firsts, self.counts)).astype(np.int32, copy=False)

    def first(self, k: int) -> "Top":
        if self.counts.max(initial=0) <= k:
            return self
        keep = self.ranks() <= k
        return Top(self.rows, np.minimum(self.counts, k), self.columns[keep], self.scores[keep])

    def keep(self, wanted: Array) -> "Top":
        """Only the entries where `wanted` is true."""
        kept_before = np.concatenate([[0], np.cumsum(wanted)])
        counts = np.diff(kept_before[np.cumsum(self.counts)], prepend=0)
        return Top(self.rows, counts, self.columns[wanted], self.scores[wanted])

    def matrix(self, shape: tuple[int, int]) -> Matrix:
        """The scores as a matrix whose rows stay in rank order. `rows` must ascend."""
        counts = np.zeros(shape[0], np.int64)
        counts[self.rows] = self.counts
        return from_counts(counts, self.columns, self.scores, shape[1])

    def block(self, width: int) -> Matrix:
        """The scores as a matrix whose row i is the list of `rows[i]`."""
        return from_counts(self.counts, self.columns, self.scores, width)

    @staticmethod
    def of_matrix(matrix: Matrix) -> "Top":
        rows = np.arange(matrix.shape[0], dtype=np.int32)
        return Top(rows, row_counts(matrix), matrix.indices, matrix.data)

    @staticmethod
    def blocks_of(matrix: Matrix, size: int = 4096) -> Iterator["Top"]:
        """`of_matrix`, some rows at a time, without a copy."""
        whole = Top.of_matrix(matrix)
        for first in range(0, matrix.shape[0], size):
            rows = slice(first, min(first + size, matrix.shape[0]))
            entries = slice(matrix.indptr[rows.start], matrix.indptr[rows.stop])
            yield Top(
                whole.rows[rows], whole.counts[rows], whole.columns[entries], whole.scores[entries]
            )

    @staticmethod
    def join(blocks: Iterable["Top"]) -> "Top":
        none = np.zeros(0, np.int32)
        empty = Top(none, none, none, np.zeros(0, np.float32))
        return Top(*(np.concatenate(parts) for parts in zip(empty, *blocks, strict=True)))


@dataclass(frozen=True)
class Rules:
    """What the operator has ruled out."""

    blocked_artists: Array
    """True for each artist that nobody is shown."""
    blocked_pairs: Matrix
    """Users × artists: 1 where this user is not shown this artist."""
    opted_out: Array
    """True for each user who neither gets nor is offered as a friend."""
    dismissed: Matrix
    """Users × users, symmetric: 1 where the two are not to be introduced."""

    @staticmethod
    def none(users: int, artists: int) -> "Rules":
        return Rules(
            np.zeros(artists, np.bool_),
            csr_array((users, artists), dtype=np.float32),
            np.zeros(users, np.bool_),
            csr_array((users, users), dtype=np.float32),
        )


@dataclass(frozen=True)
class Dataset:
    """One snapshot of the inputs: float32 matrices with sorted rows and no repeated entry.

    Positions follow the ids' order as text, so a tie broken by position is broken by id. A stored
    0 is a rating of 0, or an artist seen but never played, and not a gap.
    """

    listens: Matrix
    """Users × artists: play counts."""
    ratings: Matrix
    """Users × artists."""
    trust: Matrix
    """Users × users: 1 where the row's user declared the column's. No self-edges."""
    rules: Rules

    @property
    def users(self) -> int:
        return int(self.listens.shape[0])

    @property
    def artists(self) -> int:
        return int(self.listens.shape[1])

    @cached_property
    def seen(self) -> Matrix:
        """True for each artist that a user has listened to or rated."""
        return union(self.listens, self.ratings)

    @cached_property
    def acquainted(self) -> Matrix:
        """True for two users of whom either has declared the other."""
        return union(self.trust, self.trust.T.tocsr())
