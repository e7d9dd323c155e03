"""Rows of `left @ right`: their top k, or their values at given columns."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, column_counts, from_counts, row_counts, values_at
from recsys.kernels.accumulate import (
    ONE,
    ZERO,
    Int,
    Sparse,
    accumulate,
    drain,
    entries,
    exclude,
    fetch_ahead,
    fixed,
    sparse,
    unsigned,
)
from recsys.kernels.compiler import kernel, step
from recsys.kernels.exclude import BlockFlags, drop_blocked
from recsys.kernels.select import Scratch, ranked, scratch, select, select_totals


class Numbering(NamedTuple):
    """Columns renumbered, most used first, so that the busy part of an accumulator stays cached."""

    labels: Array
    """The column that each number stands for."""
    numbers: Array
    """The number of each column."""

    @staticmethod
    def by_use(use: Array) -> "Numbering":
        labels = np.argsort(-use, kind="stable").astype(np.int32)
        numbers = np.empty_like(labels)
        numbers[labels] = np.arange(len(labels), dtype=np.int32)
        return Numbering(unsigned(labels), unsigned(numbers))

    def of(self, matrix: Matrix) -> Sparse:
        plain, columns = sparse(matrix), np.empty(matrix.nnz, np.int32)
        _look_up(self.numbers, plain.columns, columns)
        return plain._replace(columns=unsigned(columns))


@dataclass(frozen=True)
class Operand:
    """The right-hand side of products, prepared once for any number of left-hand rows."""

    right: Sparse
    numbering: Numbering
    width: int

    @staticmethod
    def of(right: Matrix) -> "Operand":
        use = column_counts(right)
        numbering = Numbering.by_use(use)
        # All the empty columns share one number, which keeps the accumulator narrow.
        width = min(int(np.count_nonzero(use)) + 1, len(use))
        numbers = np.minimum(numbering.numbers.view(np.int32), width - 1)
        numbering = Numbering(numbering.labels, unsigned(numbers))
        return Operand(numbering.of(right), numbering, width)

    @staticmethod
    def sharing(right: Matrix) -> "Operand":
        """Without the renumbered copy, for a matrix whose rows are each read only a few times."""
        same = _counting_to(right.shape[1])
        return Operand(sparse(right), Numbering(same, same), len(same))

    def top(self, left: Matrix, excluded: Exclusions, k: int) -> RankedLists:
        """The k best positive entries of each row of `left @ right` that are not excluded."""
        inputs = _Inputs(sparse(left), self.right, sparse(excluded.pairs), self.numbering)
        rows = np.arange(left.shape[0], dtype=np.int32)
        return ranked(_top, (inputs, BlockFlags.of(excluded)), rows, k, self.width)

    def at(self, left: Matrix, wanted: Matrix) -> Array:
        """The value of `left @ right` at each stored entry of `wanted`."""
        return self.weighted_at(left, left.data[None], wanted)[0]

    def weighted_at(self, left: Matrix, weights: Array, wanted: Matrix) -> Array:
        """`at` for each row of `weights`, which stands in for the values of `left`."""
        inputs = _Inputs(sparse(left), self.right, sparse(wanted), self.numbering)
        values = np.zeros((wanted.nnz + 1, len(weights)), np.float32)
        memory = scratch(self.width)
        _at(inputs, fixed(weights.T, np.float32), memory.sums.view(np.uint32), memory, values)
        return values[1:].T

    def column(self, column: int, rows: Array) -> Array:
        """`right[rows, column]`."""
        right = self.right
        matrix = from_counts(
            np.diff(right.starts), right.columns.view(np.int32), right.values, self.width
        )
        return values_at(matrix, rows, np.full(len(rows), self.numbering.numbers[column], np.int32))

    def dots(self, left: Matrix, wanted: Matrix) -> Array:
        """For each stored (i, j) of `wanted`, the dot product of `left[i]` and `right[j]`."""
        values, dense = np.empty(wanted.nnz), scratch(self.width).sums.view(np.float32)
        _dots(self.numbering.of(left), self.right, sparse(wanted), dense, values)
        return values


def values_in(matrix: Matrix, wanted: Matrix) -> Array:
    """The value of `matrix`, whose rows need not be sorted, at each stored entry of `wanted`."""
    values = np.empty(wanted.nnz, np.float32)
    _values_in(sparse(matrix), sparse(wanted), scratch(matrix.shape[1]).sums, values)
    return values


def top_entries(scores: Matrix, k: int) -> RankedLists:
    """The k highest stored entries of each row, whatever their sign."""
    rows = np.arange(scores.shape[0], dtype=np.int32)
    inputs = (sparse(scores), _counting_to(scores.shape[1]))
    return ranked(_top_entries, inputs, rows, k, int(row_counts(scores).max(initial=0)))


@lru_cache(maxsize=4)
def _counting_to(count: int) -> Array:
    return unsigned(np.arange(count, dtype=np.int32))


class _Inputs(NamedTuple):
    left: Sparse
    right: Sparse
    marked: Sparse
    numbering: Numbering


@kernel
def _look_up(table: Array, places: Array, out: Array) -> None:
    """`table[places]`, without NumPy's copy of the places to 64 bits."""
    for i in range(np.uint64(len(out))):
        out[i] = table[places[i]]


@step
def multiply_row(
    left: Sparse, row: Int, right: Sparse, offset: float, sums: Array, touched: Array
) -> Int:
    rows, weights = left.columns[left.starts[row] :], entries(left, row)[1]
    return accumulate(
        rows, weights, right.starts, right.columns, right.values, offset, sums, touched
    )


@step
def read_row(
    left: Sparse, row: Int, right: Sparse, columns: Array, sums: Array, touched: Array, out: Array
) -> None:
    """`out[i] = (left @ right)[row, columns[i]]`."""
    count = multiply_row(left, row, right, 0.0, sums, touched)
    for i, column in enumerate(columns):
        out[i] = sums[column]
    for column in touched[:count]:
        sums[column] = 0


@kernel
def _top(
    arguments: tuple[_Inputs, BlockFlags], rows: Array, k: int, memory: Scratch, keys: Array
) -> None:
    (left, right, marked, (labels, numbers)), block_flags = arguments
    for i, row in enumerate(rows):
        count = multiply_row(left, row, right, 0.0, memory.sums, memory.touched)
        if count:
            exclude(marked, row, numbers, memory.sums)
        count = drain(memory.sums, memory.touched, count, 0.0, memory.totals)
        count = drop_blocked(block_flags, row, labels, memory.touched, memory.totals, count)
        select_totals(memory, count, 1.0, labels, k, keys[i])


@kernel
def _at(inputs: _Inputs, weights: Array, slots: Array, memory: Scratch, out: Array) -> None:
    """`slots[column]` is 1 + the place of a wanted entry, and 0 for all other columns."""
    left, right, wanted, (_, numbers) = inputs
    hits, terms = memory.touched, memory.scores
    for row in range(np.uint64(len(wanted.starts) - 1)):
        if left.starts[row] == left.starts[row + ONE]:
            continue
        for entry in range(wanted.starts[row], wanted.starts[row + ONE]):
            slots[numbers[wanted.columns[entry]]] = entry + ONE
        for i in range(left.starts[row], left.starts[row + ONE]):
            fetch_ahead(left.columns, i, right.starts, right.columns, right.values)
            inner, found = left.columns[i], ZERO
            for entry in range(right.starts[inner], right.starts[inner + ONE]):
                # Always store, sometimes advance: a branch here would be unpredictable.
                slot = slots[right.columns[entry]]
                hits[found], terms[found] = slot, right.values[entry]
                found += np.uint64(slot != 0)
            for feature in range(np.uint64(out.shape[1])):
                weight = weights[i, feature]
                for j in range(found):
                    out[hits[j], feature] += weight * terms[j]
        for entry in range(wanted.starts[row], wanted.starts[row + ONE]):
            slots[numbers[wanted.columns[entry]]] = 0


@kernel
def _dots(left: Sparse, matrix: Sparse, wanted: Sparse, dense: Array, out: Array) -> None:
    for i in range(len(wanted.starts) - 1):
        if wanted.starts[i] == wanted.starts[i + 1]:
            continue
        columns, values = entries(left, np.uint32(i))
        for j, column in enumerate(columns):
            dense[column] = values[j]
        for pair in range(wanted.starts[i], wanted.starts[i + 1]):
            fetch_ahead(wanted.columns, pair, matrix.starts, matrix.columns, matrix.values)
            other = wanted.columns[pair]
            total = 0.0
            for entry in range(matrix.starts[other], matrix.starts[other + ONE]):
                total += np.float64(dense[matrix.columns[entry]]) * matrix.values[entry]
            out[pair] = total
        for column in columns:
            dense[column] = 0


@kernel
def _values_in(matrix: Sparse, wanted: Sparse, dense: Array, out: Array) -> None:
    for row in range(np.uint64(len(wanted.starts) - 1)):
        for entry in range(matrix.starts[row], matrix.starts[row + ONE]):
            dense[matrix.columns[entry]] = matrix.values[entry]
        for pair in range(wanted.starts[row], wanted.starts[row + ONE]):
            out[pair] = dense[wanted.columns[pair]]
        for entry in range(matrix.starts[row], matrix.starts[row + ONE]):
            dense[matrix.columns[entry]] = 0


@kernel
def _top_entries(
    inputs: tuple[Sparse, Array], rows: Array, k: int, memory: Scratch, keys: Array
) -> None:
    scores, labels = inputs
    for i, row in enumerate(rows):
        columns, values = entries(scores, row)
        for j, column in enumerate(columns):
            memory.touched[j], memory.scores[j] = column, values[j]
        select(memory, len(columns), labels, k, keys[i])
