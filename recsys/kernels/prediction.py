"""Weighted means of a user's ratings over each target's neighbour sets.

A popular artist is a neighbour of very many targets, so summing into all of them is slow. Instead
the sums cover a range of targets: the one asked about, or those that could still make the list.
"""

from typing import Any, NamedTuple

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.kernels.accumulate import ONE, ZERO, Int, Sparse, entries
from recsys.kernels.compiler import kernel, step
from recsys.kernels.exclude import Bars, is_barred
from recsys.kernels.select import Scratch, kth_best, ranked, select

FIRST_TARGETS = 512
"""A first pass over this many targets finds a prediction that the list is sure to reach."""
SEARCH_COST = 30
"""A binary search takes about as long as summing this many terms."""


class Influence(NamedTuple):
    """How rated artists bear on targets. Targets are numbered from 0."""

    similarities: Sparse
    """A sorted row per rated artist; column `t * len(weights) + s` is its place in t's set s."""
    weights: Array
    """The weight of each of the one or two sets; all positive."""
    damping: float
    centers: Array
    """For each target, what its weighted mean is added to."""
    baselines: Array
    """For each target, its prediction when no neighbour is rated."""


class Raters(NamedTuple):
    deviations: Sparse
    """A row per user: their ratings, less the centre of each."""
    centers: Array
    """For each user, their part of the centres."""
    baselines: Array
    """For each user, their part of the baselines."""


class Catalogue(NamedTuple):
    """The targets of the lists, numbered by falling ceiling."""

    labels: Array
    by_baseline: Array
    """Those that may be listed, best first."""
    ceilings: Array
    """No user's prediction exceeds the target's ceiling plus the user's own headroom."""


def predict_at(influence: Influence, raters: Raters, wanted: Sparse) -> tuple[Array, Array]:
    """For each stored (user, target), the prediction and whether neighbours made it."""
    ratings, informed = np.empty(len(wanted.columns)), np.empty(len(wanted.columns), np.bool_)
    _at(influence, raters, wanted, _Sums.of(influence), ratings, informed)
    return ratings, informed


def predict_top(
    influence: Influence,
    raters: Raters,
    headroom: Array,
    catalogue: Catalogue,
    mask: Sparse,
    bars: Bars,
    k: int,
) -> RankedLists:
    """Each user's k best targets that are neither in `mask` nor barred."""
    inputs = (influence, raters, headroom, catalogue, mask, bars, _Sums.of(influence))
    return ranked(_top, inputs, np.arange(len(headroom), dtype=np.int32), k, len(catalogue.labels))


class _Sums(NamedTuple):
    pairs: Array
    """For each place, Σ similarity and then Σ similarity · deviation."""
    touched: Array
    taken: Array
    """For each target, whether it is masked or already scored."""

    @staticmethod
    def of(influence: Influence) -> "_Sums":
        places = len(influence.centers) * len(influence.weights)
        taken = np.zeros(len(influence.centers), np.bool_)
        return _Sums(np.zeros((places, 2)), np.empty(places + 1, np.uint32), taken)


@step
def _gather(
    influence: Influence, raters: Raters, user: Int, first: Int, end: Int, sums: _Sums
) -> Int:
    """Sum the user's ratings into targets `first` to `end`. Returns how many were touched."""
    links, pairs, touched = influence.similarities, sums.pairs, sums.touched
    artists, deviations = entries(raters.deviations, user)
    lowest, beyond = first * len(influence.weights), end * len(influence.weights)
    found = ZERO
    for i, artist in enumerate(artists):
        deviation = np.float64(deviations[i])
        places, similarities = entries(links, artist)
        for entry in range(
            np.uint64(np.searchsorted(places, lowest) if first else 0), np.uint64(len(places))
        ):
            place, similarity = places[entry], np.float64(similarities[entry])
            if place >= beyond:
                break
            before = pairs[place, 0]
            pairs[place, 0] = before + similarity
            pairs[place, 1] += similarity * deviation
            touched[found] = place
            found += np.uint64(before == 0)
    return np.int64(found)


@step
def _clear(sums: _Sums, count: Int) -> None:
    for place in sums.touched[:count]:
        sums.pairs[place, 0] = sums.pairs[place, 1] = 0


@step
def _predict(
    influence: Influence, raters: Raters, user: Int, target: Int, pairs: Array
) -> tuple[Any, bool]:
    sets = np.uint64(len(influence.weights))
    mean = weight = 0.0
    for s in range(sets):
        place = target * sets + s
        if pairs[place, 0] > 0:
            mean += influence.weights[s] * pairs[place, 1] / (pairs[place, 0] + influence.damping)
            weight += influence.weights[s]
    if weight == 0:
        return raters.baselines[user] + influence.baselines[target], False
    return raters.centers[user] + influence.centers[target] + mean / weight, True


@kernel
def _at(
    influence: Influence,
    raters: Raters,
    wanted: Sparse,
    sums: _Sums,
    ratings: Array,
    informed: Array,
) -> None:
    starts = influence.similarities.starts
    for row in range(len(raters.centers)):
        user = np.uint32(row)
        artists, work = entries(raters.deviations, user)[0], ZERO
        for artist in artists:
            work += starts[artist + ONE] - starts[artist]
        at_once = work < SEARCH_COST * len(artists) * len(entries(wanted, user)[0])
        count = _gather(influence, raters, user, 0, len(influence.centers), sums) if at_once else 0
        for pair in range(wanted.starts[user], wanted.starts[user + 1]):
            target = wanted.columns[pair]
            if not at_once:
                _clear(sums, count)
                count = _gather(influence, raters, user, np.int64(target), target + 1, sums)
            ratings[pair], informed[pair] = _predict(influence, raters, user, target, sums.pairs)
        _clear(sums, count)


@kernel
def _top(
    inputs: tuple[Influence, Raters, Array, Catalogue, Sparse, Bars, _Sums],
    rows: Array,
    k: int,
    memory: Scratch,
    keys: Array,
) -> None:
    influence, raters, headroom, catalogue, mask, bars, sums = inputs
    for i, user in enumerate(rows):
        for target in entries(mask, user)[0]:
            sums.taken[target] = True
        end = min(FIRST_TARGETS + k, len(catalogue.labels))
        count = _score(influence, raters, user, catalogue, bars, end, k, sums, memory)
        floor = kth_best(memory, count, k) - headroom[user]
        needed = len(catalogue.labels) - np.searchsorted(catalogue.ceilings[::-1], floor)
        if needed > end:
            count = _score(influence, raters, user, catalogue, bars, needed, k, sums, memory)
        for target in entries(mask, user)[0]:
            sums.taken[target] = False
        select(memory, count, catalogue.labels, k, keys[i])


@step
def _score(
    influence: Influence,
    raters: Raters,
    user: Int,
    catalogue: Catalogue,
    bars: Bars,
    end: int,
    k: int,
    sums: _Sums,
    memory: Scratch,
) -> Int:
    """Predict the untaken targets before `end` that may be among the k best; returns how many."""
    taken, chosen = sums.taken, memory.touched
    reached = _gather(influence, raters, user, 0, end, sums)
    count = ZERO
    for place in sums.touched[:reached]:
        target = np.uint32(place >> (len(influence.weights) - 1))
        if not taken[target] and not is_barred(bars, user, catalogue.labels[target]):
            taken[target], chosen[count] = True, target
            count += ONE
    # Of the targets that no rating reaches, only the first k by baseline can make the list.
    enough = count + np.uint64(k)
    for target in catalogue.by_baseline:
        if count == enough or target >= end:
            break
        if not taken[target] and not is_barred(bars, user, catalogue.labels[target]):
            chosen[count] = target
            count += ONE
    for j in range(count):
        taken[chosen[j]] = False
        memory.scores[j] = _predict(influence, raters, user, chosen[j], sums.pairs)[0]
    _clear(sums, reached)
    return np.int64(count)
