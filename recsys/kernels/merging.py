"""Merges sparse rows: lists into their candidates, and two matrices into their sum."""

from collections.abc import Sequence

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, from_counts
from recsys.kernels.accumulate import ONE, ZERO, Sparse, sparse
from recsys.kernels.compiler import kernel
from recsys.kernels.select import scratch


def merge(lists: Sequence[RankedLists], shape: tuple[int, int]) -> Matrix:
    """Every entry of any of the lists, once, in the order in which they list them."""
    room = np.zeros(shape[0], np.int64)
    for each in lists:
        room[each.rows] += each.counts
    ends, columns = np.cumsum(room) - room, np.empty(room.sum(), np.uint32)
    for each in lists:
        _append(sparse(each.block(shape[1])), each.rows.astype(np.uint32), ends, columns)
    columns = columns[: _distinct(room, scratch(shape[1]).sums.view(np.bool_), columns)]
    return from_counts(room, columns.view(np.int32), np.ones(len(columns), np.float32), shape[1])


def positive_sum(left: Matrix, right: Matrix) -> Matrix:
    """The positive entries of `left + right`, whose rows must be sorted."""
    counts, most = np.empty(left.shape[0], np.int64), left.nnz + right.nnz
    columns, values = np.empty(most, np.int32), np.empty(most, np.float32)
    used = _add(sparse(left), sparse(right), counts, columns, values)
    for array in columns, values:
        array.resize(used, refcheck=False)
    return from_counts(counts, columns, values, left.shape[1])


@kernel
def _append(lists: Sparse, rows: Array, ends: Array, out: Array) -> None:
    for i in range(np.uint64(len(rows))):
        end = np.uint64(ends[rows[i]])
        for entry in range(lists.starts[i], lists.starts[i + ONE]):
            out[end] = lists.columns[entry]
            end += ONE
        ends[rows[i]] = end


@kernel
def _distinct(counts: Array, listed: Array, columns: Array) -> int:
    """Drop each row's repeats from `columns` and from `counts`. Returns how many are left."""
    start = used = ZERO
    for row in range(len(counts)):
        first, end = used, start + np.uint64(counts[row])
        for entry in range(start, end):
            column = columns[used] = columns[entry]
            used += np.uint64(not listed[column])
            listed[column] = True
        for entry in range(first, used):
            listed[columns[entry]] = False
        counts[row], start = used - first, end
    return int(used)


@kernel
def _add(left: Sparse, right: Sparse, counts: Array, columns: Array, values: Array) -> int:
    used, past = ZERO, np.uint32(0xFFFFFFFF)
    for row in range(np.uint64(len(counts))):
        first, i, j = used, left.starts[row], right.starts[row]
        left_end, right_end = left.starts[row + ONE], right.starts[row + ONE]
        while i < left_end or j < right_end:
            a, x = (left.columns[i], left.values[i]) if i < left_end else (past, np.float32(0))
            b, y = (right.columns[j], right.values[j]) if j < right_end else (past, np.float32(0))
            total = x * np.float32(a <= b) + y * np.float32(b <= a)
            columns[used], values[used] = min(a, b), total
            used += np.uint64(total > 0)
            i, j = i + np.uint64(a <= b), j + np.uint64(b <= a)
        counts[row] = used - first
    return int(used)
