"""Applies `Exclusions` inside kernels, so that a list is cut to its top k only afterwards."""

from typing import Any, NamedTuple

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, empty, row_counts
from recsys.kernels.accumulate import ZERO, Int, Sparse, entries, fixed, sparse
from recsys.kernels.compiler import kernel, step
from recsys.kernels.select import scratch


class BlockFlags(NamedTuple):
    """The columns that are excluded for everyone or for a group, as kernels take them."""

    blocked: Array
    """A flag for each column, or empty if none is blocked."""
    groups: Sparse
    group_blocks: Array

    @staticmethod
    def of(excluded: Exclusions) -> "BlockFlags":
        blocked, groups, group_blocks = excluded.blocked, excluded.groups, excluded.group_blocks
        if groups is None or group_blocks is None:
            groups, group_blocks = empty(excluded.shape[0], 0), np.zeros((0, 0))
        if blocked is None or not blocked.any():
            blocked = np.zeros(0)
        return BlockFlags(fixed(blocked, np.bool_), sparse(groups), fixed(group_blocks, np.uint8))


@step
def is_blocked(block_flags: BlockFlags, row: Int, column: Int) -> bool:
    found: Any = len(block_flags.blocked) > 0 and block_flags.blocked[column]
    for group in entries(block_flags.groups, row)[0]:
        found |= (block_flags.group_blocks[group, column >> 3] >> (column & 7)) & 1 != 0
    return bool(found)


@step
def drop_blocked(
    block_flags: BlockFlags, row: Int, labels: Array, numbers: Array, values: Array, count: Int
) -> Int:
    """Of the first `count` numbers and values, move those that the row may have to the front.

    `labels` gives the column that each number stands for. Returns how many are kept.
    """
    if not len(block_flags.blocked) and not len(entries(block_flags.groups, row)[0]):
        return np.int64(count)
    kept = ZERO
    for i in range(np.uint64(count)):
        number = numbers[i]
        numbers[kept], values[kept] = number, values[i]
        kept += np.uint64(not is_blocked(block_flags, row, labels[number]))
    return np.int64(kept)


def first_permitted(order: Array, excluded: Exclusions, k: int) -> tuple[Array, Array]:
    """For each row, the first k columns of `order` that are not excluded: counts, then columns."""
    rows, width = excluded.shape
    if excluded.groups is None:  # then no row can need more than these
        order = excluded.unblocked(order, k + int(row_counts(excluded.pairs).max(initial=0)))
    else:
        order = excluded.unblocked(order, width)
    k = min(k, len(order))
    counts, columns = np.zeros(rows, np.int32), np.empty(rows * k, np.int32)
    inputs = fixed(order, np.int32), sparse(excluded.pairs), BlockFlags.of(excluded)
    _first(*inputs, k, scratch(width).sums.view(np.bool_), counts, columns)
    return counts, columns[: counts.sum()]


@kernel
def _first(
    order: Array,
    pairs: Sparse,
    block_flags: BlockFlags,
    k: int,
    flags: Array,
    counts: Array,
    out: Array,
) -> None:
    used = 0
    for i in range(len(counts)):
        row = np.uint32(i)
        for column in entries(pairs, row)[0]:
            flags[column] = True
        for column in order:
            if counts[row] == k:
                break
            if not flags[column] and not is_blocked(block_flags, row, np.uint32(column)):
                out[used] = column
                used += 1
                counts[row] += 1
        for column in entries(pairs, row)[0]:
            flags[column] = False
