"""How much each account counts in the charts and in the models.

Accounts are free, so a few new ones must not be able to push an artist into everyone's lists. An
account's weight grows with its history, from near 0 to 1:

    weight = min(1, artists / enough artists)² · clip(days active / enough days, 0.05, 1)

"Enough" is at most half of what the service's median account has. So most accounts always count
in full, also in a service that is young or whose users each have few rows.
"""

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.events import DAY, UNKNOWN
from recsys.data.sparse import Array, Matrix, row_counts

ENOUGH_ARTISTS, ENOUGH_DAYS = 5, 14
FIRST_DAY_WEIGHT = 0.05


def account_weights(data: Dataset, likes: Matrix) -> Array:
    artists = row_counts(likes)
    active = artists > 0
    weights = _progress(artists, active, ENOUGH_ARTISTS) ** 2
    if data.timed:
        tenure = _progress(_days_active(data), active, ENOUGH_DAYS)
        weights *= np.maximum(tenure, FIRST_DAY_WEIGHT)
    return weights.astype(np.float32)


def _progress(amounts: Array, active: Array, enough: float) -> Array:
    """Each amount as a share of what is enough, and at most 1."""
    enough = min(enough, np.median(amounts[active]) / 2) if active.any() else 0
    return np.minimum(amounts / enough, 1) if enough else np.ones(len(amounts))


def _days_active(data: Dataset) -> Array:
    """From each user's first event to their last. A row with no time counts as long ago."""
    first_seen = data.first_seen
    first, filled = np.zeros(data.users, np.uint32), np.flatnonzero(row_counts(first_seen))
    first[filled] = np.minimum.reduceat(first_seen.data, first_seen.indptr[filled])
    last = data.events.last_of_users(data.users)
    return np.where(first == UNKNOWN, ENOUGH_DAYS, (last.astype(np.float64) - first) / DAY)
