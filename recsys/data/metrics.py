"""Metrics of ranked lists. Each function gives a value for each of `top.rows`."""

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, divide, row_counts, values_at


def list_sums(top: RankedLists, values: Array) -> Array:
    """For each list, the sum of `values`, which has a value for each listed entry."""
    lists = np.arange(len(top.rows))
    return np.bincount(np.repeat(lists, top.counts), values, len(lists))


def ratio(top: Array, bottom: Array) -> Array:
    """`top / bottom`, and NaN, which means skip, where `bottom` is 0."""
    quotient: Array = top / np.where(bottom != 0, bottom, np.nan)
    return quotient


def hits(top: RankedLists, held: Matrix) -> Array:
    """Whether each listed entry was held out."""
    found: Array = values_at(held, top.owners(), top.columns) != 0
    return found


def ndcg(top: RankedLists, held: Matrix, length: int) -> Array:
    """NDCG at `length` for each of `top.rows`; 0 for an empty list."""
    top = top.first(length)
    gains = hits(top, held) / np.log2(top.ranks() + 1)
    ideal = np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(length) + 2))])
    best = ideal[np.minimum(row_counts(held)[top.rows], length)]
    return divide(list_sums(top, gains), best)


def precision(top: RankedLists, held: Matrix, length: int) -> Array:
    """`|L ∩ P| / length`, however short the list is."""
    return _found(top, held, length) / length


def recall(top: RankedLists, held: Matrix, length: int) -> Array:
    """`|L ∩ P| / |P|`."""
    return ratio(_found(top, held, length), row_counts(held)[top.rows])


def _found(top: RankedLists, held: Matrix, length: int) -> Array:
    top = top.first(length)
    return list_sums(top, hits(top, held))


def auc(top: RankedLists, held: Matrix, candidates: Array) -> Array:
    """The chance that a held-out column outranks another candidate, a tie counting a half.

    It follows exactly from the held-out columns' ranks. `top` must be uncut; of each row's
    `candidates`, those that it leaves out tie for last place.
    """
    ends = np.cumsum(top.counts)
    starts = ends - top.counts
    breaks = np.ones(len(top.scores) + 1, np.bool_)
    breaks[1:-1] = top.scores[1:] != top.scores[:-1]
    breaks[starts] = True
    ties = np.flatnonzero(breaks)

    places = np.flatnonzero(hits(top, held))
    lists, tie = np.searchsorted(ends, places, "right"), np.searchsorted(ties, places, "right")
    middle_ranks = (ties[tie - 1] + 1 + ties[tie]) / 2 - starts[lists]

    wanted = row_counts(held)[top.rows].astype(np.float64)
    missing = wanted - np.bincount(lists, minlength=len(ends))
    last_rank = (top.counts + 1 + candidates) / 2
    ranks = np.bincount(lists, middle_ranks, len(ends)) + missing * last_rank
    return 1 - ratio(ranks - wanted * (wanted + 1) / 2, wanted * (candidates - wanted))


def popularity(top: RankedLists, listeners: Array) -> Array:
    """The mean listener count of the listed artists."""
    return ratio(list_sums(top, listeners[top.columns]), top.counts)


def inter_diversity(top: RankedLists, length: int) -> Array:
    """`1 − |L_i ∩ L_j| / length`, averaged over the other users j.

    An artist in c lists adds c − 1 to the overlaps of each, so no pair of users is visited.
    """
    overlaps = list_sums(top, np.bincount(top.columns)[top.columns] - 1)
    return 1 - ratio(overlaps, np.full(len(top.rows), length * (len(top.rows) - 1)))


def sole_listings(top: RankedLists) -> Array:
    """How many of the list's artists are in no other list."""
    return list_sums(top, np.bincount(top.columns)[top.columns] == 1)
