"""Changes to a model's scores for what a user has rejected, or has been shown already."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.feedback import DISLIKE, STATE
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    keep_entries,
    ones,
    row_of_entries,
    values_at,
    with_values,
)
from recsys.kernels.factors import LARGEST
from recsys.kernels.product import top_entries
from recsys.kernels.tastes import closest_likes
from recsys.models.artist_vectors import ArtistVectors
from recsys.models.feedback import skip_shares
from recsys.models.histories import Histories
from recsys.models.impression_discount import COUNT, LAST_DAY, POSITION, ImpressionDiscount
from recsys.models.ranker import Ranker

Adjustment = Callable[[Array, Matrix], Array]
"""Given some rows of a batch and artists for each, the change to each artist's log-odds."""

DEPTH = 250
"""How far down a model's list the steps that reorder it look."""
ALIKE = 0.25
"""The cosine from which two artists belong to one taste."""
AVERSION = 2.5
"""What an artist loses for being exactly like a disliked one. It falls to 0 at `ALIKE`."""


def aversion(histories: Histories, vectors: ArtistVectors) -> Adjustment | None:
    """Lowers the artists that are like one that the user dislikes or mostly skips, and those."""
    states, skipped = histories.matrix(STATE), skip_shares(histories)
    skipped = with_values(skipped, np.square(skipped.data))
    avoided = ones(keep_entries(states, states.data == DISLIKE)).maximum(skipped).tocsr()

    def change(rows: Array, artists: Matrix) -> Array:
        theirs, owners = avoided[rows], row_of_entries(artists)
        nearest = closest_likes(vectors.vectors, theirs, artists, ALIKE)
        near = np.flatnonzero(nearest >= 0)
        pairs = (
            vectors.vectors[each[near]].astype(np.float32) for each in (nearest, artists.indices)
        )
        closeness = np.minimum((np.vecdot(*pairs) / LARGEST**2 - ALIKE) / (1 - ALIKE), 1)
        shares = values_at(theirs, owners, artists.indices).astype(np.float64)
        shares[near] = np.maximum(
            shares[near], closeness * values_at(theirs, owners[near], nearest[near])
        )
        return -AVERSION * shares

    return change if avoided.nnz else None


def rotation(histories: Histories, rates: ImpressionDiscount) -> Adjustment | None:
    """Lowers the artists that the user was shown and did not take."""
    counts, positions, days = map(histories.matrix, (COUNT, POSITION, LAST_DAY))

    def change(rows: Array, artists: Matrix) -> Array:
        where = rows[row_of_entries(artists)], artists.indices
        count, position, day = (values_at(each, *where) for each in (counts, positions, days))
        return -rates.discounts(count, position, today_of(histories, rates)[where[0]] - day)

    return change if counts.nnz else None


def today_of(histories: Histories, rates: ImpressionDiscount) -> Array:
    """For each user, "now" in days since 1970. Their own rows may be newer than the models."""
    today, shown = np.full(len(histories), rates.today), histories.matrix(LAST_DAY)
    np.maximum.at(today, row_of_entries(shown), shown.data)
    return today


def shown_lately(histories: Histories, rates: ImpressionDiscount, shelf: str, days: int) -> Matrix:
    """The artists that each user was shown on this shelf within so many days."""
    shown = histories.matrix(f"{LAST_DAY}:{shelf}")
    return ones(
        keep_entries(shown, today_of(histories, rates)[row_of_entries(shown)] - shown.data < days)
    )


def adjusted(scores: Array, changes: Array, log_odds: bool) -> Array:
    """The blend's scores are log-odds. Those of other models are in proportion to the odds."""
    if log_odds:
        return scores + changes
    return scores * np.exp(np.clip(changes, -50, 50) * np.sign(scores))


def reordered(top: RankedLists, adjust: Adjustment, width: int, log_odds: bool) -> RankedLists:
    lists = top.block(width)
    scores = adjusted(lists.data, adjust(top.rows, lists), log_odds)
    return top_entries(with_values(lists, scores), DEPTH + int(top.counts.max(initial=0)))._replace(
        rows=top.rows
    )


@dataclass(frozen=True)
class AdjustedRanker:
    """A ranker's lists, reordered by some adjustments."""

    ranker: Ranker
    adjustments: Mapping[str, Adjustment]
    log_odds: bool = False

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        top = self.ranker.top(rows, excluded, max(k, DEPTH) if self.adjustments else k)
        for adjust in self.adjustments.values():
            top = reordered(top, adjust, excluded.shape[1], self.log_odds)
        return top.first(k)
