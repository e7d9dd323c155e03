"""Team-draft interleaving (Radlinski et al., 2008): one list, picked by turns from two."""

import numpy as np

from recsys.data.hashing import uniform
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array


def team_draft(
    first: RankedLists, second: RankedLists, keys: Array, length: int
) -> tuple[RankedLists, Array]:
    """The drafted lists, and each entry's place among the entries of `first` and then `second`.

    Both have a list for each of the `keys`. In each round a coin that follows from the user's key
    says which side starts, and each side adds its best artist that is not yet in the list. A side
    that has none left passes its turn to the other.
    """
    both, rows = RankedLists.join([first, second]), np.arange(len(keys))
    pairs = both.owners().astype(np.int64) << 32 | both.columns
    pair_of = np.append(np.unique(pairs, return_inverse=True)[1], len(pairs))
    listed = np.zeros(len(pairs) + 1, np.bool_)
    ends = np.cumsum(both.counts).reshape(2, -1)
    heads = ends - both.counts.reshape(2, -1)
    picks = np.full((len(keys), min(length, 2 * int(both.counts.max(initial=0)))), -1)
    for place in range(picks.shape[1]):
        while (taken := (heads < ends) & listed[pair_of[heads]]).any():
            heads += taken
        side = (uniform(keys, place // 2) < 0.5).astype(np.intp) ^ place % 2
        side ^= heads[side, rows] == ends[side, rows]
        head = heads[side, rows]
        picks[:, place] = np.where(head < ends[side, rows], head, -1)
        listed[pair_of[picks[:, place]]] = True
    entries, counts = picks[picks >= 0], np.count_nonzero(picks >= 0, axis=1)
    return RankedLists(first.rows, counts, both.columns[entries], both.scores[entries]), entries
