"""Applies `Exclusions` inside kernels, so that a list is cut to its top k only afterwards."""

from typing import Any, NamedTuple

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, empty, row_counts
from recsys.kernels.accumulate import ZERO, Int, Sparse, entries, fixed, sparse
from recsys.kernels.compiler import kernel, step
from recsys.kernels.select import scratch


class Bars(NamedTuple):
    """The columns that are ruled out for everyone or for a group, as kernels take them."""

    blocked: Array
    """A flag for each column, or empty if none is blocked."""
    groups: Sparse
    barred: Array

    @staticmethod
    def of(excluded: Exclusions) -> "Bars":
        blocked, groups, barred = excluded.blocked, excluded.groups, excluded.group_blocks
        if groups is None or barred is None:
            groups, barred = empty(excluded.shape[0], 0), np.zeros((0, 0))
        if blocked is None or not blocked.any():
            blocked = np.zeros(0)
        return Bars(fixed(blocked, np.bool_), sparse(groups), fixed(barred, np.uint8))


@step
def is_barred(bars: Bars, row: Int, column: Int) -> bool:
    found: Any = len(bars.blocked) > 0 and bars.blocked[column]
    for group in entries(bars.groups, row)[0]:
        found |= (bars.barred[group, column >> 3] >> (column & 7)) & 1 != 0
    return bool(found)


@step
def drop_barred(
    bars: Bars, row: Int, labels: Array, numbers: Array, values: Array, count: Int
) -> Int:
    """Of the first `count` numbers and values, move those that the row may have to the front.

    `labels` gives the column that each number stands for. Returns how many are kept.
    """
    if not len(bars.blocked) and not len(entries(bars.groups, row)[0]):
        return np.int64(count)
    kept = ZERO
    for i in range(np.uint64(count)):
        number = numbers[i]
        numbers[kept], values[kept] = number, values[i]
        kept += np.uint64(not is_barred(bars, row, labels[number]))
    return np.int64(kept)


def first_permitted(order: Array, excluded: Exclusions, k: int) -> tuple[Array, Array]:
    """For each row, the first k columns of `order` that are not ruled out: counts, then columns."""
    rows, width = excluded.shape
    if excluded.groups is None:  # then no row can need more than these
        order = excluded.unblocked(order, k + int(row_counts(excluded.pairs).max(initial=0)))
    else:
        order = excluded.unblocked(order, width)
    k = min(k, len(order))
    counts, columns = np.zeros(rows, np.int32), np.empty(rows * k, np.int32)
    inputs = fixed(order, np.int32), sparse(excluded.pairs), Bars.of(excluded)
    _first(*inputs, k, scratch(width).sums.view(np.bool_), counts, columns)
    return counts, columns[: counts.sum()]


@kernel
def _first(
    order: Array, pairs: Sparse, bars: Bars, k: int, flags: Array, counts: Array, out: Array
) -> None:
    used = 0
    for i in range(len(counts)):
        row = np.uint32(i)
        for column in entries(pairs, row)[0]:
            flags[column] = True
        for column in order:
            if counts[row] == k:
                break
            if not flags[column] and not is_barred(bars, row, np.uint32(column)):
                out[used] = column
                used += 1
                counts[row] += 1
        for column in entries(pairs, row)[0]:
            flags[column] = False
