"""Weighted means of a user's ratings over each target's neighbour sets."""

from typing import NamedTuple

import numpy as np

from recsys.arrays import Array, Top
from recsys.models.kernels.accumulate import ONE, ZERO, Int, Sparse, entries, fetch
from recsys.models.kernels.compiler import kernel, step
from recsys.models.kernels.select import Scratch, ranked, select


class Influence(NamedTuple):
    """How rated artists bear on targets. Targets are numbered from 0."""

    similarities: Sparse
    """A row per rated artist; column `t * len(weights) + s` is its place in set s of target t."""
    weights: Array
    """The weight of each set; all positive."""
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


def predict_at(influence: Influence, raters: Raters, wanted: Sparse) -> tuple[Array, Array]:
    """For each stored (user, target), the prediction and whether neighbours made it."""
    ratings, informed = np.empty(len(wanted.columns)), np.empty(len(wanted.columns), np.bool_)
    _at(influence, raters, wanted, _Sums.of(influence), ratings, informed)
    return ratings, informed


def predict_top(
    influence: Influence, raters: Raters, mask: Sparse, by_baseline: Array, labels: Array, k: int
) -> Top:
    """Each user's k best targets outside `mask`. `by_baseline` lists the targets, best first."""
    inputs = (influence, raters, mask, by_baseline, labels, _Sums.of(influence))
    return ranked(_top, inputs, np.arange(len(raters.centers), dtype=np.int32), k, len(labels))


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
def _gather(influence: Influence, raters: Raters, user: Int, sums: _Sums) -> Int:
    """Sum the user's ratings into every place they reach; `touched` lists that many."""
    links, pairs, touched = influence.similarities, sums.pairs, sums.touched
    artists, deviations = entries(raters.deviations, user)
    for artist in artists:
        fetch(links.columns, links.values, links.starts[artist])
    found = ZERO
    for i, artist in enumerate(artists):
        deviation = np.float64(deviations[i])
        for entry in range(links.starts[artist], links.starts[artist + ONE]):
            place, similarity = links.columns[entry], np.float64(links.values[entry])
            before = pairs[place, 0]
            pairs[place, 0] = before + similarity
            pairs[place, 1] += similarity * deviation
            touched[found] = place
            found += np.uint64(before == 0)
    return np.int64(found)


@step
def _predict(
    influence: Influence, raters: Raters, user: Int, target: Int, pairs: Array
) -> tuple[float, bool]:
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
    for row in range(len(raters.centers)):
        user = np.uint32(row)
        places = sums.touched[: _gather(influence, raters, user, sums)]
        for pair in range(wanted.starts[user], wanted.starts[user + 1]):
            ratings[pair], informed[pair] = _predict(
                influence, raters, user, wanted.columns[pair], sums.pairs
            )
        for place in places:
            sums.pairs[place, 0] = sums.pairs[place, 1] = 0


@kernel
def _top(
    inputs: tuple[Influence, Raters, Sparse, Array, Array, _Sums],
    rows: Array,
    k: int,
    memory: Scratch,
    keys: Array,
) -> None:
    influence, raters, mask, by_baseline, labels, sums = inputs
    taken, chosen, scores = sums.taken, memory.touched, memory.scores
    shift = len(influence.weights) - 1  # there are one or two sets
    for i, user in enumerate(rows):
        places = sums.touched[: _gather(influence, raters, user, sums)]
        masked = entries(mask, user)[0]
        for target in masked:
            taken[target] = True
        count = ZERO
        for place in places:
            target = np.uint32(place >> shift)
            if not taken[target]:
                taken[target] = True
                chosen[count], scores[count] = (
                    target,
                    _predict(influence, raters, user, target, sums.pairs)[0],
                )
                count += ONE
        # Of the targets that no rating reaches, only the first k by baseline can make the list.
        enough = count + np.uint64(k)
        for target in by_baseline:
            if count == enough:
                break
            if not taken[target]:
                chosen[count], scores[count] = (
                    target,
                    _predict(influence, raters, user, target, sums.pairs)[0],
                )
                count += ONE
        for target in masked:
            taken[target] = False
        for place in places:
            taken[np.uint32(place >> shift)] = False
            sums.pairs[place, 0] = sums.pairs[place, 1] = 0
        select(memory, np.int64(count), labels, k, keys[i])
