"""Weighted means of a user's ratings over the nearest and reverse nearest neighbours of targets.

A popular artist has very many reverse neighbours. So those sums start from the artists that the
user rated, each of which is a reverse neighbour of at most `reverse_k` targets.
"""

from typing import NamedTuple

import numpy as np

from recsys.data.sparse import Array
from recsys.kernels.accumulate import ONE, Sparse, entries, fetch_ahead
from recsys.kernels.compiler import kernel


class Influence(NamedTuple):
    """The neighbours of some target artists, which are numbered from 0."""

    nearest: Sparse
    """Targets × artists: the similarity of each of the target's nearest neighbours."""
    reverse: Sparse
    """Artists × targets: the similarity, where the artist is a reverse neighbour of the target."""


def neighbor_sums(influence: Influence, deviations: Sparse, wanted: Sparse) -> Array:
    """`Σ similarity` and `Σ similarity · deviation`, over the neighbours that the user rated.

    `deviations` is users × artists, and `wanted` users × targets with no repeated entry. The result
    has the axes: nearest or reverse, which of the two sums, and the stored entry of `wanted`.
    """
    sums = np.zeros((len(wanted.columns) + 1, 2, 2))
    slots = np.zeros(len(influence.nearest.starts) - 1, np.uint32)
    rated = np.zeros((len(influence.reverse.starts) - 1, 2), np.float32)
    _sum(influence, deviations, wanted, slots, rated, sums)
    return sums[1:].transpose(1, 2, 0)


@kernel
def _sum(
    influence: Influence,
    deviations: Sparse,
    wanted: Sparse,
    slots: Array,
    rated: Array,
    sums: Array,
) -> None:
    """For the current user, `rated[artist]` is (1, deviation) or zeros.

    `slots[target]` is the target's row in `sums`, or 0 if it is not wanted.
    """
    nearest, reverse = influence
    for user in range(np.uint64(len(wanted.starts) - 1)):
        pairs = range(wanted.starts[user], wanted.starts[user + ONE])
        for pair in pairs:
            slots[wanted.columns[pair]] = pair + ONE
        for i in range(deviations.starts[user], deviations.starts[user + ONE]):
            fetch_ahead(deviations.columns, i, reverse.starts, reverse.columns, reverse.values)
            artist, deviation = deviations.columns[i], deviations.values[i]
            rated[artist, 0], rated[artist, 1] = 1, deviation
            for entry in range(reverse.starts[artist], reverse.starts[artist + ONE]):
                slot = slots[reverse.columns[entry]]
                if slot:
                    similarity = np.float64(reverse.values[entry])
                    sums[slot, 1, 0] += similarity
                    sums[slot, 1, 1] += similarity * deviation
        for pair in pairs:
            fetch_ahead(wanted.columns, pair, nearest.starts, nearest.columns, nearest.values)
            target, weight, total = wanted.columns[pair], 0.0, 0.0
            for entry in range(nearest.starts[target], nearest.starts[target + ONE]):
                artist, similarity = nearest.columns[entry], np.float64(nearest.values[entry])
                weight += similarity * rated[artist, 0]
                total += similarity * rated[artist, 1]
            sums[pair + ONE, 0, 0], sums[pair + ONE, 0, 1] = weight, total
            slots[target] = 0
        for artist in entries(deviations, np.uint32(user))[0]:
            rated[artist, 0] = rated[artist, 1] = 0
