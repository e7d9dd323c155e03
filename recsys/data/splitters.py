"""Splits a dataset into training data and held-out rows, for the job and for `evaluate` alike."""

from dataclasses import dataclass, replace

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.sparse import (
    Array,
    Matrix,
    keep_entries,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    symmetric,
    without,
)
from recsys.errors import InputError


class TooLittleData(InputError):
    """There is too little to hold out, or to learn from."""


@dataclass(frozen=True)
class Split:
    train: Dataset
    held: Matrix
    """What to find: 1 at each held-out friend or artist, or the held-out rating."""
    users: Array
    """The users to score, ascending. Each has an entry in `held`."""
    sampled: bool = False
    """Whether `users` are only some of those who had rows held out."""

    def sample(self, size: int, random: np.random.Generator) -> "Split":
        """With at most `size` users to score, or all if that is 0. The training data stays."""
        if not 0 < size < len(self.users):
            return self
        users = np.sort(random.choice(self.users, size, replace=False))
        chosen = np.isin(np.arange(self.held.shape[0]), users)
        return Split(self.train, keep_entries(self.held, per_entry(self.held, chosen)), users, True)


def split_by_user(
    data: Dataset,
    targets: Matrix,
    amounts: Array,
    random: np.random.Generator,
    times: Array | None = None,
) -> Split:
    """Holds out `amounts[u]` of each user's entries in `targets`.

    They are drawn at random, or with a time for each entry they are the user's latest.
    """
    users = np.flatnonzero(amounts).astype(np.int32)
    affected = per_entry(targets, amounts > 0)
    theirs = keep_entries(targets, affected)
    order = random.random(theirs.nnz)
    if times is not None:
        order = np.argsort(np.lexsort((order, times[affected]))) / theirs.nnz
    held = keep_entries(theirs, last_of_rows(theirs, order, amounts))
    return Split(hide_pairs(data, ones(held)), held, users)


def split_friendships(data: Dataset, pairs: Matrix, chosen: Array) -> Split:
    """Holds out, in both directions, the stored entries of `pairs` where `chosen` is true."""
    held = symmetric(keep_entries(pairs, chosen))
    users = np.flatnonzero(row_counts(held)).astype(np.int32)
    return Split(hide_friendships(data, held), held, users)


def sample_users(matrix: Matrix, most: int, random: np.random.Generator) -> Array:
    """Up to `most` users, ascending, who have one entry to hold out and another to keep."""
    able = np.flatnonzero(row_counts(matrix) >= 2).astype(np.int32)
    return np.sort(random.permutation(able)[:most])


def last_of_rows(matrix: Matrix, order: Array, amounts: Array) -> Array:
    """True for the `amounts[i]` stored entries of row i that are highest in `order`.

    `order` lies in [0, 1), so that adding the row's number makes it one sort key.
    """
    by_row = np.argsort(row_of_entries(matrix) + order, kind="stable")
    chosen = np.empty(matrix.nnz, np.bool_)
    chosen[by_row] = np.arange(matrix.nnz) >= per_entry(matrix, matrix.indptr[1:] - amounts)
    return chosen


def share_of_rows(matrix: Matrix, share: float) -> Array:
    """How many entries to hold out of each row: `share` of them, at least one, and never all."""
    counts = row_counts(matrix)
    amounts: Array = np.minimum(np.maximum(np.round(share * counts), 1), np.maximum(counts - 1, 0))
    return amounts.astype(np.int64)


def hide_pairs(data: Dataset, pairs: Matrix) -> Dataset:
    """The data as if these (user, artist) pairs had been neither listened to nor rated."""
    return replace(data, listens=without(data.listens, pairs), ratings=without(data.ratings, pairs))


def hide_friendships(data: Dataset, pairs: Matrix) -> Dataset:
    """The data without these edges; `pairs` must be symmetric."""
    return replace(data, trust=without(data.trust, pairs))
