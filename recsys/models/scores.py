"""A model's scores for a block of people. They are computed only where they are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    gather,
    keep_entries,
    ones,
    row_of_entries,
    with_values,
)
from recsys.kernels.dense import top_dense
from recsys.kernels.engine import row_pieces
from recsys.kernels.exclude import first_permitted
from recsys.kernels.product import Operand, top_entries, values_in


class Scores(ABC):
    @abstractmethod
    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        """Each row's k best columns that are not excluded; of equal scores, the lowest column."""

    @abstractmethod
    def at(self, wanted: Matrix) -> Sequence[Array]:
        """For each of the model's features, its value at each stored entry of `wanted`."""

    def propose(self, excluded: Exclusions, k: int) -> list[RankedLists]:
        """Lists of candidates for the blend."""
        return [self.top(excluded, k)]

    def terms(self, column: int) -> tuple[Array, Array]:
        """The parts of the first row's score for a column: whom each is due to, and its size."""
        return np.zeros(0, np.int32), np.zeros(0)


@dataclass(frozen=True)
class ProductScores(Scores):
    """`left @ right`. Only positive scores are listed."""

    left: Matrix
    right: Operand
    inner: Array | None = field(default=None, kw_only=True)
    """What the columns of `left` stand for in `terms`, if not for themselves."""

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        return self.right.top(self.left, excluded, k)

    def at(self, wanted: Matrix) -> Sequence[Array]:
        return [self.right.at(self.left, wanted)]

    def terms(self, column: int) -> tuple[Array, Array]:
        rows = self.left.indices
        terms = self.left.data * self.right.column(column, rows)
        return (rows if self.inner is None else self.inner[rows]), terms


@dataclass(frozen=True)
class WeightedProductScores(ProductScores):
    """A feature for each of several weightings of `left`, all read in one pass over `right`."""

    weights: Array
    """A row for each feature, with a value for each stored entry of `left`."""
    proposing: tuple[int, ...] = (0,)
    """The features that propose candidates."""

    def at(self, wanted: Matrix) -> Sequence[Array]:
        return list(self.right.weighted_at(self.left, self.weights, wanted))

    def propose(self, excluded: Exclusions, k: int) -> list[RankedLists]:
        lefts = (with_values(self.left, self.weights[feature]) for feature in self.proposing)
        return [self.right.top(left, excluded, k) for left in lefts]


@dataclass(frozen=True)
class PooledScores(Scores):
    """`weights @ likes`, but 0 wherever fewer than `fewest` people stand behind a score."""

    weights: Matrix
    likes: Matrix
    liked: Matrix
    """1 at each entry of `likes`."""
    fewest: int

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        return top_entries(excluded.permitted(self._scores), k)

    def at(self, wanted: Matrix) -> Sequence[Array]:
        return [values_in(self._scores, wanted)]

    @cached_property
    def _scores(self) -> Matrix:
        people = ones(self.weights) @ self.liked
        pooled = keep_entries(people, people.data >= self.fewest)
        return with_values(pooled, Operand.sharing(self.likes).at(self.weights, pooled))


@dataclass(frozen=True)
class PiecewiseProductScores(Scores):
    """`(first @ second) @ right`, a few rows at a time, as `first @ second` is nearly dense."""

    first: Matrix
    second: Matrix
    right: Operand

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        return RankedLists.join(
            self._piece(rows).top(excluded[rows], k)._replace(rows=rows) for rows in self._pieces()
        )

    def at(self, wanted: Matrix) -> Sequence[Array]:
        parts = [self._piece(rows).at(wanted[rows])[0] for rows in self._pieces()]
        return [np.concatenate([np.zeros(0), *parts])]

    def terms(self, column: int) -> tuple[Array, Array]:
        return self._piece(np.zeros(1, np.int32)).terms(column)

    def _pieces(self) -> list[Array]:
        return row_pieces(self.first.shape[0], self.second.shape[1])

    def _piece(self, rows: Array) -> ProductScores:
        return ProductScores(self.first[rows] @ self.second, self.right)


@dataclass(frozen=True)
class DenseScores(Scores):
    """Everyone's scores at some of the columns, and 0 at the rest. Positive ones are listed."""

    scores: Array
    columns: Array

    @staticmethod
    def none(people: int) -> "DenseScores":
        return DenseScores(np.zeros((people, 0), np.float32), np.zeros(0, np.int32))

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        top = top_dense(self.scores, self.columns, excluded, k)
        return top.keep(top.scores > 0)

    def at(self, wanted: Matrix) -> Sequence[Array]:
        if not len(self.columns):
            return [np.zeros(wanted.nnz, np.float32)]
        places = np.full(wanted.shape[1], -1, np.int32)
        places[self.columns] = np.arange(len(self.columns))
        places, values = gather(places, wanted.indices), np.zeros(wanted.nnz, np.float32)
        values[places >= 0] = self.scores[row_of_entries(wanted)[places >= 0], places[places >= 0]]
        return [values]


@dataclass(frozen=True)
class SharedScores(Scores):
    """The same scores for everyone."""

    scores: Array
    order: Array
    """The columns that may be listed, best first."""
    others: Array | None = None
    """A row for each further feature."""

    @staticmethod
    def of(scores: Array, listed: Array | None = None) -> "SharedScores":
        order = np.argsort(-scores, kind="stable").astype(np.int32)
        return SharedScores(
            scores.astype(np.float32), order if listed is None else order[listed[order]]
        )

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        counts, columns = first_permitted(self.order, excluded, k)
        rows = np.arange(len(counts), dtype=np.int32)
        return RankedLists(rows, counts, columns, self.scores[columns])

    def at(self, wanted: Matrix) -> Sequence[Array]:
        return [
            gather(row, wanted.indices)
            for row in [self.scores, *([] if self.others is None else self.others)]
        ]
