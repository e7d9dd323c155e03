"""Ranked lists, as every model returns them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from recsys.data.sparse import Array, Matrix, from_counts, index_type, row_counts


class RankedLists(NamedTuple):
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

    def first(self, k: int) -> "RankedLists":
        if self.counts.max(initial=0) <= k:
            return self
        keep = self.ranks() <= k
        return RankedLists(
            self.rows, np.minimum(self.counts, k), self.columns[keep], self.scores[keep]
        )

    def keep(self, wanted: Array) -> "RankedLists":
        """Only the entries where `wanted` is true."""
        kept_before = np.concatenate([[0], np.cumsum(wanted)])
        counts = np.diff(kept_before[np.cumsum(self.counts)], prepend=0)
        return RankedLists(self.rows, counts, self.columns[wanted], self.scores[wanted])

    def matrix(self, shape: tuple[int, int]) -> Matrix:
        """The scores as a matrix whose rows stay in rank order. `rows` must ascend."""
        counts = np.zeros(shape[0], np.int64)
        counts[self.rows] = self.counts
        return from_counts(counts, self.columns, self.scores, shape[1])

    def block(self, width: int) -> Matrix:
        """The scores as a matrix whose row i is the list of `rows[i]`."""
        return from_counts(self.counts, self.columns, self.scores, width)

    @staticmethod
    def of_matrix(matrix: Matrix) -> "RankedLists":
        rows = np.arange(matrix.shape[0], dtype=np.int32)
        return RankedLists(rows, row_counts(matrix), matrix.indices, matrix.data)

    @staticmethod
    def blocks_of(matrix: Matrix, size: int = 4096) -> Iterator["RankedLists"]:
        """`of_matrix`, some rows at a time, without a copy."""
        whole = RankedLists.of_matrix(matrix)
        for first in range(0, matrix.shape[0], size):
            rows = slice(first, min(first + size, matrix.shape[0]))
            entries = slice(matrix.indptr[rows.start], matrix.indptr[rows.stop])
            yield RankedLists(
                whole.rows[rows], whole.counts[rows], whole.columns[entries], whole.scores[entries]
            )

    @staticmethod
    def join(blocks: Iterable["RankedLists"]) -> "RankedLists":
        none = np.zeros(0, np.int32)
        empty = RankedLists(none, none, none, np.zeros(0, np.float32))
        return RankedLists(*(np.concatenate(parts) for parts in zip(empty, *blocks, strict=True)))
