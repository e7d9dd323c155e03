"""What may not be listed for whom."""

from dataclasses import dataclass, replace

import numpy as np

from recsys.data.sparse import (
    Array,
    Matrix,
    gather,
    keep_entries,
    per_entry,
    row_of_entries,
    row_sums,
    selects_all,
    union,
    without,
)


def pack_bits(flags: Array) -> Array:
    """Eight flags to a byte along the last axis, the first in the lowest bit."""
    return np.packbits(flags, axis=-1, bitorder="little")


@dataclass(frozen=True)
class Exclusions:
    """The columns that are excluded for each row: one by one, for everyone, or for a group.

    A group's rule is stored once, however many members the group has.
    """

    pairs: Matrix
    """Rows × columns: an entry for each pair that is excluded."""
    blocked: Array | None = None
    """True for each column that is excluded for every row."""
    groups: Matrix | None = None
    """Rows × groups: an entry for each membership."""
    group_blocks: Array | None = None
    """Groups × columns, packed by `pack_bits`: set where the column is excluded for the group."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.pairs.shape

    def __getitem__(self, rows: Array) -> "Exclusions":
        if selects_all(rows, self.shape[0]):
            return self
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, pairs=self.pairs[rows], groups=groups)

    def also(self, pairs: Matrix) -> "Exclusions":
        """With these pairs excluded as well."""
        return replace(self, pairs=union(self.pairs, pairs))

    def within(self, allowed: Array) -> "Exclusions":
        """With every column excluded where `allowed` is false."""
        return replace(self, blocked=~allowed if self.blocked is None else self.blocked | ~allowed)

    def unblocked(self, columns: Array, most: int) -> Array:
        """The first `most` of the columns that are not excluded for everyone."""
        if self.blocked is None:
            return columns[:most]
        columns = columns[: most + np.count_nonzero(self.blocked)]
        return columns[~self.blocked[columns]][:most]

    def permitted(self, matrix: Matrix) -> Matrix:
        """The entries of `matrix` that are not excluded."""
        if self.blocked is not None:
            matrix = keep_entries(matrix, ~gather(self.blocked, matrix.indices))
        if self.groups is not None and self.group_blocks is not None:
            memberships = self.groups[row_of_entries(matrix)]
            columns = per_entry(memberships, matrix.indices)
            bits = self.group_blocks[memberships.indices, columns >> 3] >> (columns & 7) & 1
            matrix = keep_entries(matrix, row_sums(memberships, bits, np.int64) == 0)
        return without(matrix, self.pairs) if self.pairs.nnz else matrix
