"""Splits a dataset into training data and held-out rows, for the job and for `evaluate` alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.events import Events
from recsys.data.feedback import SKIPS, STATE
from recsys.data.hashing import uniform
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    keep_entries,
    ones,
    only_columns,
    per_entry,
    row_counts,
    row_of_entries,
    symmetric,
    values_at,
    with_values,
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
    seeds: Array,
    times: Array | None = None,
) -> Split:
    """Holds out `amounts[u]` of each user's entries in `targets`.

    They are drawn at random, or with a time for each entry they are the user's latest. The draw
    follows from a uint64 for each user in `seeds`, so it does not change when other users' rows do.
    """
    users = np.flatnonzero(amounts).astype(np.int32)
    affected = per_entry(targets, amounts > 0)
    theirs = keep_entries(targets, affected)
    order = uniform(
        per_entry(theirs, seeds) + RankedLists.of_matrix(theirs).ranks().astype(np.uint64)
    )
    if times is not None:
        order = np.argsort(np.lexsort((order, times[affected]))) / theirs.nnz
    held = keep_entries(theirs, last_of_rows(theirs, order, amounts))
    return Split(hide_pairs(data, ones(held)), held, users)


def split_at_time(data: Dataset, targets: Matrix, cut: int, end: int) -> Split:
    """Trains on the data as it stood at `cut`, and holds out the `targets` first seen up to `end`.

    Only users who had a history at the cut are scored, though `held` has the others' rows too.
    """
    first = data.first_seen
    later_plays = data.listen_times.keep(data.listen_times.times > cut)
    listens = with_values(data.listens, data.listens.data - later_plays.totals(data.listens))
    train = replace(
        data,
        listens=without(listens, keep_entries(first, first.data > cut)),
        ratings=keep_entries(data.ratings, data.rating_times.latest(data.ratings) <= cut),
        listen_times=data.listen_times.keep(data.listen_times.times <= cut),
        rating_times=data.rating_times.keep(data.rating_times.times <= cut),
        matrices=_without_feedback(data, keep_entries(first, first.data > cut)),
    )
    window = keep_entries(first, (first.data > cut) & (first.data <= end))
    held = ones(
        keep_entries(window, values_at(targets, row_of_entries(window), window.indices) != 0)
    )
    users = np.flatnonzero((row_counts(held) > 0) & (row_counts(train.seen) > 0))
    return Split(train, held, users.astype(np.int32))


def time_at(data: Dataset, shares: Sequence[float]) -> list[int]:
    """For each share, the time up to which that share of the timed rows had happened."""
    return [int(time) for time in np.quantile(data.events.times, shares, method="lower")]


def split_by_artist(data: Dataset, targets: Matrix, hidden: Array) -> Split:
    """Hides every listen and rating of the artists where `hidden` is true."""
    held = ones(only_columns(targets, hidden))
    train = replace(
        data,
        listens=only_columns(data.listens, ~hidden),
        ratings=only_columns(data.ratings, ~hidden),
        listen_times=data.listen_times.keep(~hidden[data.listen_times.artists]),
        rating_times=data.rating_times.keep(~hidden[data.rating_times.artists]),
    )
    users = np.flatnonzero((row_counts(held) > 0) & (row_counts(train.seen) > 0))
    return Split(train, held, users.astype(np.int32))


def split_friendships(data: Dataset, pairs: Matrix, chosen: Array) -> Split:
    """Holds out, in both directions, the stored entries of `pairs` where `chosen` is true."""
    held = symmetric(keep_entries(pairs, chosen))
    users = np.flatnonzero(row_counts(held)).astype(np.int32)
    return Split(hide_friendships(data, held), held, users)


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

    def others(events: Events) -> Events:
        return events.keep(values_at(pairs, events.users, events.artists) == 0)

    return replace(
        data,
        listens=without(data.listens, pairs),
        ratings=without(data.ratings, pairs),
        listen_times=others(data.listen_times),
        rating_times=others(data.rating_times),
        matrices=_without_feedback(data, pairs),
    )


def _without_feedback(data: Dataset, pairs: Matrix) -> Mapping[str, Matrix]:
    """The further inputs, less the feedback that would give these hidden pairs away."""
    hidden = [name for name in (STATE, SKIPS) if name in data.matrices]
    return {**data.matrices, **{name: without(data.matrices[name], pairs) for name in hidden}}


def keep_users(data: Dataset, kept: Array) -> Dataset:
    """The data with the listens and ratings of only the users where `kept` is true."""
    listens, ratings = (
        keep_entries(each, per_entry(each, kept)) for each in (data.listens, data.ratings)
    )
    listened, rated = (
        each.keep(kept[each.users]) for each in (data.listen_times, data.rating_times)
    )
    return replace(
        data, listens=listens, ratings=ratings, listen_times=listened, rating_times=rated
    )


def hide_friendships(data: Dataset, pairs: Matrix) -> Dataset:
    """The data without these edges; `pairs` must be symmetric."""
    return replace(data, trust=without(data.trust, pairs))
