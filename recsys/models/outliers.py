"""Keeps stray ratings and huge accounts from distorting what the models learn."""

from typing import NamedTuple

import numpy as np

from recsys.config.models import Cfbis
from recsys.data.sparse import Array, Matrix, keep_entries, row_counts
from recsys.errors import ConfigError

RARE = 100
"""At most one rating in this many, at each end of the scale, can be a stray."""
USUAL_TOPS = (5, 10, 100)


class Scale(NamedTuple):
    lowest: float
    highest: float

    def holds(self, values: Array) -> Array:
        return (values >= np.float32(self.lowest)) & (values <= np.float32(self.highest))

    def without_strays(self, ratings: Matrix) -> Matrix:
        return keep_entries(ratings, self.holds(ratings.data))


def rating_scale(ratings: Matrix, settings: Cfbis) -> Scale:
    """`cfbis.scale`, or else the range of the ratings without the strays."""
    if not settings.scale:
        return _inferred_scale(ratings.data) if ratings.nnz else Scale(1.0, 5.0)
    scale = Scale(*settings.scale)
    if not scale.holds(ratings.data).all():
        raise ConfigError(
            f"cfbis.scale is {scale.lowest:g} to {scale.highest:g}, but the ratings run from "
            f"{ratings.data.min():g} to {ratings.data.max():g}. Correct the scale or the ratings."
        )
    return scale


def _inferred_scale(ratings: Array) -> Scale:
    """The range of the common values, extended over the rare ones that continue it."""
    rare, lowest, highest = len(ratings) // RARE, float(ratings.min()), float(ratings.max())
    if lowest >= 0 and np.count_nonzero(ratings == highest) > rare:
        return Scale(lowest, highest)
    values, counts = np.unique(ratings, return_counts=True)
    first, last = np.searchsorted(np.cumsum(counts), [rare + 1, len(ratings) - rare])
    gaps = np.diff(values)
    # A gap this wide is no step of the scale.
    too_wide = max(2 * gaps[first:last].max(initial=0), (values[last] - values[first]) / 3)
    while last < len(gaps) and gaps[last] < too_wide and values[last] not in USUAL_TOPS:
        last += 1
    # Low ratings are often rare, so any from 0 up is real, and so is the opposite of the highest.
    while first > 0 and (
        values[first - 1] >= 0 or (values[first] <= 0 and gaps[first - 1] < too_wide)
    ):
        first -= 1
    mirrored = values[:first][values[:first] == -values[last]]
    return Scale(float(mirrored[0] if len(mirrored) else values[first]), float(values[last]))


def lowest_like(ratings: Matrix, scale: Scale, inferred: bool) -> float:
    """The middle of the scale: the lowest rating that is not a dislike.

    The ratings that were given may cover only the top of their scale, as when a service stores
    likes as 4 and loves as 5. So an inferred scale is taken to start at 1, or at 0 if it ends by 2.
    On a positive scale other than stars out of 5 or 10, such as counts, most ratings are never
    dislikes.
    """
    lowest, highest = scale
    if not inferred or lowest == highest or lowest <= 0 or not ratings.nnz:
        return (lowest + highest) / 2
    middle = (min(lowest, 1 if highest > 2 else 0) + highest) / 2
    if highest in (5, 10):
        return middle
    return min(middle, float(np.quantile(ratings.data, 0.5, method="lower")))


def capped_listens(listens: Matrix, most: int) -> Matrix:
    """Each user's `most` most played artists."""
    return _capped(listens, listens.data, most)


def capped_ratings(ratings: Matrix, most: int) -> Matrix:
    """A sample of `most` of each user's ratings. Keeping the best ones would bias their mean."""
    return _capped(ratings, np.broadcast_to(0, ratings.nnz), most)


def _capped(matrix: Matrix, priority: Array, most: int) -> Matrix:
    """A row's result depends on that row alone, so one person can be scored as in the run."""
    over = np.flatnonzero(row_counts(matrix) > most)
    if not len(over):
        return matrix
    keep = np.ones(matrix.nnz, np.bool_)
    for user in over:
        row = slice(matrix.indptr[user], matrix.indptr[user + 1])
        shuffled = matrix.indices[row].astype(np.uint32) * np.uint32(2654435761)  # breaks ties
        keep[row][np.lexsort((shuffled, -priority[row]))[most:]] = False
    return keep_entries(matrix, keep)
