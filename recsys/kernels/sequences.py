"""Which artists come soon after, or soon before, each artist in users' sequences of plays."""

from typing import NamedTuple

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, from_pairs
from recsys.kernels.accumulate import ZERO, Int, Sparse, drain, entries, fixed, sparse, unsigned
from recsys.kernels.compiler import kernel
from recsys.kernels.select import Scratch, ranked, select_totals


class Successors(NamedTuple):
    """Scores b for a as `scale[b] · Σ weights[d]`, over each time that b comes d steps from a.

    The middle one of `weights` is for d = 0. No weight is negative.
    """

    places: Sparse
    """For each artist, the places in `artists` at which it stands."""
    users: Array
    artists: Array
    """All the sequences, one user's after another's."""
    weights: Array
    scale: Array
    labels: Array

    @staticmethod
    def of(users: Array, artists: Array, weights: Array, scale: Array) -> "Successors":
        places = from_pairs(artists, np.arange(len(artists)), (len(scale), len(artists)))
        return Successors(
            sparse(places),
            unsigned(users),
            unsigned(artists),
            fixed(weights, np.float64),
            fixed(scale, np.float64),
            unsigned(np.arange(len(scale))),
        )

    def top(self, rows: Array, k: int) -> RankedLists:
        return ranked(_top, self, rows, k, len(self.labels))


@kernel
def _top(inputs: Successors, rows: Array, k: int, memory: Scratch, keys: Array) -> None:
    sums, touched, reach = memory.sums, memory.touched, len(inputs.weights) // 2
    for i, row in enumerate(rows):
        count: Int = ZERO
        for place in entries(inputs.places, row)[0]:
            here: Int = np.int64(place)
            for there in range(max(here - reach, 0), min(here + reach + 1, len(inputs.users))):
                other, weight = inputs.artists[there], inputs.weights[there - here + reach]
                if inputs.users[there] == inputs.users[here] and other != row and weight > 0:
                    touched[count] = other
                    count += np.uint64(sums[other] == 0)
                    sums[other] += weight * inputs.scale[other]
        kept = drain(sums, touched, np.int64(count), 0.0, memory.totals)
        select_totals(memory, kept, 1.0, inputs.labels, k, keys[i])
