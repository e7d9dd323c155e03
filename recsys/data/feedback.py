"""Turns follows, likes, skips and dislikes into the play counts that users' lists learn from.

Models weigh an artist by the logarithm of its plays, against the user's average. So feedback is
stated on that scale, and every model, split and exclusion then treats it like listening.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from recsys.data.dataset import Dataset
from recsys.data.events import DAY, Events
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    empty,
    entry_numbers,
    keep_entries,
    per_entry,
    row_of_entries,
    row_sums,
    union,
    values_at,
    with_values,
    without,
)

STATE, SKIPS, GIVEN_ON = "feedback.state", "feedback.skips", "feedback.day"
"""The names of the users × artists matrices. Days count from 1970."""
FOLLOW, LIKE, DISLIKE = 2, 1, -1
"""The values of `STATE`."""
WORTH = {FOLLOW: 2.0, LIKE: 1.5}
"""Such an artist counts at least this many times as much as the user's average one."""


def has_feedback(matrices: Mapping[str, Matrix]) -> bool:
    return any(matrices[name].nnz for name in (STATE, SKIPS) if name in matrices)


def of_kind(matrices: Mapping[str, Matrix], kind: int, shape: tuple[int, int]) -> Matrix:
    states = matrices.get(STATE, empty(*shape))
    return keep_entries(states, states.data == kind)


def counted(
    listens: Matrix, ratings: Matrix, matrices: Mapping[str, Matrix]
) -> tuple[Matrix, Matrix]:
    """The listens and ratings with the feedback in them. A row depends on its own user alone.

    An artist keeps the share of its weight that its plays have among its plays and skips. A follow
    or a like raises it to its `WORTH`, even from nothing. A dislike cancels plays and rating.
    """
    states, skips = (matrices.get(name, empty(*listens.shape)) for name in (STATE, SKIPS))
    known = union(listens, keep_entries(states, states.data > 0))
    where = row_of_entries(known), known.indices
    plays, state, skipped = (values_at(each, *where) for each in (listens, states, skips))
    weights = np.log1p(plays.astype(np.float64))
    average = divide(row_sums(known, weights), row_sums(known, plays > 0))
    average = per_entry(known, np.where(average > 0, average, np.log(2)))
    weights *= divide(plays, plays + skipped)
    for kind, worth in WORTH.items():
        weights = np.where(state == kind, np.maximum(weights, worth * average), weights)
    weights[state == DISLIKE] = 0
    plays = np.where((state != 0) | (skipped > 0), np.expm1(weights), plays)
    return with_values(known, plays), without(ratings, of_kind(matrices, DISLIKE, listens.shape))


def given_times(matrices: Mapping[str, Matrix], users: Array, artists: Array) -> Array:
    """When each pair's follow or like was given, in seconds since 1970; 0 if that is unknown."""
    if GIVEN_ON not in matrices:
        return np.zeros(len(users), np.uint32)
    days = values_at(matrices[GIVEN_ON], users, artists).astype(np.float64)
    return np.clip(days * DAY, 0, 2**32 - 1).astype(np.uint32)


def with_feedback(data: Dataset) -> Dataset:
    if not has_feedback(data.matrices):
        return data
    listens, ratings = counted(data.listens, data.ratings, data.matrices)
    listen_times = _counted_events(data.listen_times, data.listens, listens, data.matrices)
    return replace(data, listens=listens, ratings=ratings, listen_times=listen_times)


def _counted_events(
    events: Events, before: Matrix, after: Matrix, matrices: Mapping[str, Matrix]
) -> Events:
    """The timed listens, once `counted` has made the play counts `after` of those `before`."""
    if not len(events.times):
        return events
    users, artists = row_of_entries(after), after.indices
    plays = values_at(before, users, artists)
    factors = divide(after.data, plays)[entry_numbers(after, events.users, events.artists)]
    new = Events(users, artists, given_times(matrices, users, artists), after.data)
    new = new.keep((plays == 0) & (after.data > 0) & (new.times > 0))
    new = new._replace(times=np.minimum(new.times, events.times.max()))
    return Events(*map(np.append, events._replace(values=events.values * factors), new)).by_pair()


def counted_times(
    last_heard: Matrix | None, listens: Matrix, matrices: Mapping[str, Matrix], now: int
) -> Matrix:
    """When each artist was last heard, where a follow or a like counts as hearing it."""
    states = matrices.get(STATE, empty(*listens.shape))
    liked = keep_entries(states, states.data > 0)
    times = given_times(matrices, row_of_entries(liked), liked.indices)
    times = np.where(times > 0, times, now).astype(np.uint32)
    given = csr_array((times, liked.indices, liked.indptr), liked.shape)
    return given if last_heard is None else last_heard.maximum(given).tocsr()
