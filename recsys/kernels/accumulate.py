"""Sums weighted rows of a sparse matrix into a dense accumulator.

Indices are unsigned, which spares a test for negative ones at every access. The accumulator is
float64: sums that are equal on paper then round to the same float32 score, and so tie.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from recsys.data.sparse import Array, Matrix
from recsys.kernels.compiler import prefetch, step

Int: TypeAlias = Any
"""An integer of whichever width and sign a kernel is compiled for."""

ZERO, ONE = np.uint64(0), np.uint64(1)
AHEAD = np.uint64(6)
"""How many rows before its turn a row is fetched from memory."""
LINE = np.uint64(16)
"""Four-byte elements in a cache line."""


class Sparse(NamedTuple):
    """A CSR matrix in the one set of types that kernels are compiled for."""

    starts: Array
    columns: Array
    values: Array


def fixed(array: Array, dtype: type) -> Array:
    """A read-only view, since a writable array and a mapped one would each be compiled for."""
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def unsigned(positions: Array) -> Array:
    return fixed(positions, np.int32).view(np.uint32)


def sparse(matrix: Matrix) -> Sparse:
    starts = fixed(matrix.indptr, np.int64).view(np.uint64)
    return Sparse(starts, unsigned(matrix.indices), fixed(matrix.data, np.float32))


@step
def entries(matrix: Sparse, row: Int) -> tuple[Array, Array]:
    start, end = matrix.starts[row], matrix.starts[row + 1]
    return matrix.columns[start:end], matrix.values[start:end]


@step
def accumulate(
    rows: Array,
    weights: Array,
    starts: Array,
    columns: Array,
    values: Array | None,
    offset: float,
    sums: Array,
    touched: Array,
) -> Int:
    """For each entry of each `rows[i]`, add `weights[i] * value + offset` to `sums[column]`.

    `rows` may run on past `weights`, with the rows of later calls, which are fetched early.
    Without `values` every value is 1. `sums` must start at 0, and `touched` be as long. Returns n:
    `touched[:n]` then holds every column added to, and may hold others, or one twice.
    """
    work = ZERO
    for i in range(np.uint64(len(weights))):
        work += starts[rows[i] + ONE] - starts[rows[i]]
    if work >= len(sums):
        # Most columns will be touched: listing them all is cheaper than tracking them.
        _add_rows(rows, weights, starts, columns, values, offset, sums, None)
        for column in range(len(sums)):
            touched[column] = column
        return len(sums)
    return _add_rows(rows, weights, starts, columns, values, offset, sums, touched)


@step
def fetch_ahead(rows: Array, i: Int, starts: Array, columns: Array, values: Array | None) -> None:
    """Start loading a row whose turn comes after `rows[i]`, and the start of a later one."""
    if i + AHEAD + AHEAD < len(rows):
        prefetch(starts, rows[i + AHEAD + AHEAD])
        fetch(columns, values, starts[rows[i + AHEAD]])


@step
def fetch(columns: Array, values: Array | None, start: np.uint64) -> None:
    for position in start, start + LINE, start + LINE + LINE, start + LINE + LINE + LINE:
        prefetch(columns, position)
        if values is not None:
            prefetch(values, position)


@step
def _add_rows(
    rows: Array,
    weights: Array,
    starts: Array,
    columns: Array,
    values: Array | None,
    offset: float,
    sums: Array,
    touched: Array | None,
) -> Int:
    found = ZERO
    for i in range(np.uint64(len(weights))):
        fetch_ahead(rows, i, starts, columns, values)
        weight = np.float64(weights[i])
        for entry in range(starts[rows[i]], starts[rows[i] + ONE]):
            column = columns[entry]
            before = sums[column]
            term = weight if values is None else weight * values[entry]
            sums[column] = before + (term + offset)
            if touched is not None:
                # Always store, sometimes advance: a branch here would be unpredictable.
                touched[found] = column
                found += np.uint64(before == 0)
    return np.int64(found)


@step
def exclude(mask: Sparse, row: Int, numbers: Array, sums: Array) -> None:
    """Drop from the accumulator the columns in a row of `mask`. `numbers` has their places."""
    for column in entries(mask, row)[0]:
        sums[numbers[column]] = 0


@step
def drain(sums: Array, touched: Array, count: Int, above: float, totals: Array) -> Int:
    """Move the sums that exceed `above` to `totals`, and their columns to the front of `touched`.

    Returns how many there are, and leaves the accumulator at 0.
    """
    kept = ZERO
    for i in range(np.uint64(count)):
        column = touched[i]
        total = sums[column]
        sums[column] = 0
        touched[kept] = column
        totals[kept] = total
        kept += np.uint64(total > above)
    return np.int64(kept)
