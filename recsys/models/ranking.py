"""What every list model and link index is: something that ranks columns for a block of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    from_counts,
    keep_entries,
    row_counts,
    row_of_entries,
    values_at,
)
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.product import Operand, top_entries

RowSource = Callable[[Array], Matrix]
"""Gives the rows of some matrix, perhaps by computing them."""


class Ranker(Protocol):
    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        """For each `rows[i]`, its k best columns outside row i of `mask`; ties by position."""


def rank_blocks(
    ranker: Ranker, rows: Array, mask: Matrix, k: int, engine: Engine
) -> Iterator[RankedLists]:
    """The lists of `rows`, a block at a time. Here `mask` has a row for every user."""
    return engine.map(
        partial(_rank_block, ranker, mask, k), row_blocks(rows, min(k, mask.shape[1]))
    )


def rank_all(ranker: Ranker, rows: Array, mask: Matrix, k: int, engine: Engine) -> RankedLists:
    return RankedLists.join(rank_blocks(ranker, rows, mask, k, engine))


def _rank_block(ranker: Ranker, mask: Matrix, k: int, rows: Array) -> RankedLists:
    return ranker.top(rows, mask[rows], k)


def only_columns(matrix: Matrix, allowed: Array) -> Matrix:
    return matrix if allowed.all() else keep_entries(matrix, allowed[matrix.indices])


def without(matrix: Matrix, mask: Matrix) -> Matrix:
    """The entries of `matrix` where `mask`, whose stored values are not 0, has none."""
    return keep_entries(matrix, values_at(mask, row_of_entries(matrix), matrix.indices) == 0)


@dataclass(frozen=True)
class RowsOfProduct:
    """A `RowSource` for `left @ right`, whole."""

    left: Matrix
    right: Matrix

    def __call__(self, rows: Array) -> Matrix:
        return self.left[rows] @ self.right


@dataclass(frozen=True)
class Product:
    """Ranks by the positive entries of `left @ right`."""

    left: RowSource
    right: Operand

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        return self.opinion(rows).top(mask, k)._replace(rows=rows)

    def opinion(self, rows: Array) -> "ProductRows":
        return ProductRows(self.left(rows), self.right)


@dataclass(frozen=True)
class ProductRows:
    """Some rows of a product, not yet multiplied out."""

    left: Matrix
    right: Operand

    def top(self, mask: Matrix, k: int) -> RankedLists:
        return self.right.top(self.left, mask, k)

    def at(self, wanted: Matrix) -> Array:
        return self.right.at(self.left, wanted)

    def terms(self, column: int) -> tuple[Array, Array]:
        """The inner positions and the terms that sum to the first row's score for a column."""
        return self.left.indices, self.left.data * self.right.column(column, self.left.indices)


@dataclass(frozen=True)
class Scores:
    """Ranks by the positive entries of rows that are computed whole."""

    scores: RowSource
    allowed: Array

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        scores = self.scores(rows)
        scores = keep_entries(scores, (scores.data > 0) & self.allowed[scores.indices])
        # The mask is small: rank a little deeper, and strike it from the few entries left.
        deep = top_entries(scores, k + int(row_counts(mask).max(initial=0))).matrix(scores.shape)
        return RankedLists.of_matrix(without(deep, mask)).first(k)._replace(rows=rows)


@dataclass(frozen=True)
class Narrowed:
    """Ranks a few rows at a time, for a ranker that holds `width` entries per row on the way."""

    ranker: Ranker
    width: int

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        pieces = row_blocks(np.arange(len(rows)), self.width)
        return RankedLists.join(self.ranker.top(rows[piece], mask[piece], k) for piece in pieces)


class Chart:
    """Ranks the allowed columns in one order for everybody."""

    def __init__(self, scores: Array, allowed: Array) -> None:
        order = np.argsort(-scores, kind="stable").astype(np.int32)
        self.order, self.scores = order[allowed[order]], scores.astype(np.float32)

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        depths = np.minimum(row_counts(mask) + k, len(self.order))
        places = np.arange(depths.sum()) - np.repeat(np.cumsum(depths) - depths, depths)
        columns = self.order[places]
        deep = from_counts(depths, columns, self.scores[columns], mask.shape[1])
        return RankedLists.of_matrix(without(deep, mask)).first(k)._replace(rows=rows)

    def opinion(self, rows: Array) -> "ChartRows":
        return ChartRows(self, rows)


@dataclass(frozen=True)
class ChartRows:
    chart: Chart
    rows: Array

    def top(self, mask: Matrix, k: int) -> RankedLists:
        return self.chart.top(self.rows, mask, k)

    def at(self, wanted: Matrix) -> Array:
        return self.chart.scores[wanted.indices]

    def terms(self, column: int) -> tuple[Array, Array]:
        return np.array([-1]), self.chart.scores[[column]]
