"""Gives each of a user's distinct tastes a fair part of their list (after Steck, 2018)."""

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import with_values
from recsys.kernels.product import top_entries
from recsys.kernels.tastes import fair_order
from recsys.models.artist_vectors import ArtistVectors
from recsys.models.histories import Histories
from recsys.serving.adjustments import ALIKE

FAVOURITES = 30
"""Tastes are found among this many of the user's likes."""
TYPICAL = 0.4
"""The cosine from which a listed artist counts for a taste."""
FAIR = 0.7
"""A taste is owed this much of its share of the likes."""


def calibrated(
    top: RankedLists, histories: Histories, vectors: ArtistVectors, k: int
) -> RankedLists:
    """The first k of each list, with artists moved up for the tastes that would else lack them."""
    likes, width = histories.likes, histories.likes.shape[1]
    if histories.last_heard is not None:  # a taste that the user has left behind is owed little
        likes = with_values(likes, likes.data * histories.recency[1])
    favourites = top_entries(likes, FAVOURITES).block(width)
    chosen = fair_order(vectors.vectors, favourites, top.block(width), k, ALIKE, TYPICAL, FAIR)
    return RankedLists(top.rows, np.minimum(top.counts, k), top.columns[chosen], top.scores[chosen])
