"""Hides some rows from a model, and scores its lists against them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    keep_entries,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    values_at,
)
from recsys.models.ranking import without

TRIAL_LENGTH = 10


class Trial(NamedTuple):
    """For each user of a hold-out, the NDCG of a model's list and of the popular one."""

    model: Array
    popular: Array


def sample_users(matrix: Matrix, most: int, random: np.random.Generator) -> Array:
    """Ascending users who have an entry to hold out and another to keep."""
    able = np.flatnonzero(row_counts(matrix) >= 2).astype(np.int32)
    return np.sort(random.permutation(able)[:most])


def last_of_rows(matrix: Matrix, order: Array, amounts: Array) -> Array:
    """True for the `amounts[i]` stored entries of row i that are highest in `order`."""
    by_row = np.lexsort((order, row_of_entries(matrix)))
    chosen = np.empty(matrix.nnz, np.bool_)
    chosen[by_row] = np.arange(matrix.nnz) >= per_entry(matrix, matrix.indptr[1:] - amounts)
    return chosen


def share_of_rows(matrix: Matrix, share: float) -> Array:
    """How many entries to hold out of each row: `share` of them, at least one, and never all."""
    counts = row_counts(matrix)
    amounts: Array = np.minimum(np.maximum(np.round(share * counts), 1), np.maximum(counts - 1, 0))
    return amounts.astype(np.int64)


def hold_out(matrix: Matrix, share: float, users: Array, random: np.random.Generator) -> Matrix:
    """1 at a random `share` of the entries of each of these users, who must ascend."""
    return hold_out_amounts(matrix, share_of_rows(matrix, share)[users], users, random)


def hold_out_amounts(
    matrix: Matrix, amounts: Array, users: Array, random: np.random.Generator
) -> Matrix:
    """1 at `amounts[i]` random entries of `users[i]`."""
    theirs = matrix[users]
    held = ones(keep_entries(theirs, last_of_rows(theirs, random.random(theirs.nnz), amounts)))
    return RankedLists.of_matrix(held)._replace(rows=users).matrix(matrix.shape)


def hide_pairs(data: Dataset, pairs: Matrix) -> Dataset:
    """The data as if these (user, artist) pairs had been neither listened to nor rated."""
    return replace(data, listens=without(data.listens, pairs), ratings=without(data.ratings, pairs))


def hide_friendships(data: Dataset, pairs: Matrix) -> Dataset:
    """The data without these edges; `pairs` must be symmetric."""
    return replace(data, trust=without(data.trust, pairs))


def hits(top: RankedLists, held: Matrix) -> Array:
    """Whether each listed entry was held out."""
    found: Array = values_at(held, top.owners(), top.columns) != 0
    return found


def ndcg(top: RankedLists, held: Matrix, length: int) -> Array:
    """NDCG at `length` for each of `top.rows`; 0 for an empty list."""
    top = top.first(length)
    gains = hits(top, held) / np.log2(top.ranks() + 1)
    places = np.repeat(np.arange(len(top.rows)), top.counts)
    ideal = np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(length) + 2))])
    best = ideal[np.minimum(row_counts(held)[top.rows], length)]
    return divide(np.bincount(places, gains, len(top.rows)), best)
