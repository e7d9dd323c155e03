"""Ranks columns for the users of a dataset, a block of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, empty, keep_entries, only_columns, row_counts, union
from recsys.kernels.engine import Engine, row_blocks, row_pieces
from recsys.kernels.product import Operand, top_entries
from recsys.models.scores import SharedScores


class Ranker(Protocol):
    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        """For each `rows[i]`, its k best columns that row i of `excluded` permits.

        Of equal scores, the lowest column comes first.
        """


def rank_blocks(
    ranker: Ranker, rows: Array, excluded: Exclusions, k: int, engine: Engine
) -> Iterator[RankedLists]:
    """The lists of `rows`, a block at a time. Here `excluded` has a row for every user."""
    blocks = row_blocks(rows, min(k, excluded.shape[1]))
    return engine.map(partial(_rank_block, ranker, excluded, k), blocks)


def rank_all(
    ranker: Ranker, rows: Array, excluded: Exclusions, k: int, engine: Engine
) -> RankedLists:
    return RankedLists.join(rank_blocks(ranker, rows, excluded, k, engine))


def _rank_block(ranker: Ranker, excluded: Exclusions, k: int, rows: Array) -> RankedLists:
    return ranker.top(rows, excluded[rows], k)


@dataclass(frozen=True)
class Product:
    """Ranks by the positive entries of `left @ right`."""

    left: Matrix
    right: Operand

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        return self.right.top(self.left[rows], excluded, k)._replace(rows=rows)


@dataclass(frozen=True)
class WholeRows:
    """Ranks by the positive entries of rows that a function computes in full."""

    rows_of: Callable[[Array], Matrix]

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        scores = self.rows_of(rows)
        scores = keep_entries(scores, scores.data > 0)
        if excluded.blocked is not None:
            scores = only_columns(scores, ~excluded.blocked)
        # Few pairs are excluded, so it is cheapest to rank a little deeper and remove them then.
        depth = k + int(row_counts(excluded.pairs).max(initial=0))
        deep = top_entries(scores, depth).matrix(scores.shape)
        return RankedLists.of_matrix(excluded.permitted(deep)).first(k)._replace(rows=rows)


@dataclass(frozen=True)
class Batched:
    """Ranks a few rows at a time, for a ranker that holds `width` entries per row on the way."""

    ranker: Ranker
    width: int

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        pieces = row_pieces(len(rows), self.width)
        return RankedLists.join(
            self.ranker.top(rows[piece], excluded[piece], k) for piece in pieces
        )


@dataclass(frozen=True)
class Listed:
    """Ranks by lists that are already made, with their rows in rank order."""

    lists: Matrix

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        permitted = RankedLists.of_matrix(excluded.permitted(self.lists[rows]))
        return permitted.first(k)._replace(rows=rows)


@dataclass(frozen=True)
class SharedRanker:
    """Ranks by scores that are the same for every row."""

    scores: SharedScores

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        return self.scores.top(excluded, k)._replace(rows=rows)


class Filling:
    """Lists that one ranker after another fills up to a length."""

    def __init__(self, shape: tuple[int, int], length: int) -> None:
        self.length, self.listed = length, empty(*shape)
        self.counts = np.zeros(shape[0], np.int64)
        self.parts: list[RankedLists] = []
        self.sources = [np.zeros(0, np.int32)]

    def add(self, ranker: Ranker, rows: Array, excluded: Exclusions, source: int = 0) -> None:
        """Let the ranker add to those of these rows that are still short."""
        short = rows[self.counts[rows] < self.length]
        if len(short):
            self.take(ranker.top(short, excluded.also(self.listed)[short], self.length), source)

    def take(self, top: RankedLists, source: int = 0) -> None:
        """Add as much of these lists as there is room for. None of it may be listed already."""
        top = top.keep(top.ranks() <= self.length - self.counts[top.owners()])
        self.counts[top.rows] += top.counts
        self.listed = union(self.listed, top.matrix(self.listed.shape))
        self.parts.append(top)
        self.sources.append(np.full(len(top.columns), source, np.int32))

    def lists(self) -> tuple[RankedLists, Array]:
        """The lists, and for each entry the `source` that it was added with."""
        found, rows = RankedLists.join(self.parts), np.arange(len(self.counts), dtype=np.int32)
        order = np.argsort(found.owners(), kind="stable")
        lists = RankedLists(rows, self.counts, found.columns[order], found.scores[order])
        return lists, np.concatenate(self.sources)[order]
