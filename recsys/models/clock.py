"""Places times on the service's own clock, which runs from 0 at its first event to 1 at its last.

That clock counts events and not days, so one half-life on it suits a busy service and a quiet one.
"Now" comes from the data and not from the wall clock, so that a run can be repeated.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.events import DAY
from recsys.data.sparse import Array
from recsys.models.component import Component, Fitter

TICKS = 1024
AGREEING_USERS, AGREEING_SHARE = 3, 0.02
"""A time has been reached once this many users, and this share of the active ones, have rows at it
or later. The active users are those of the latest tenth of the rows."""
FEWEST_USERS = 10
"""With fewer, nobody's time can be called odd."""


@dataclass(frozen=True)
class Clock(Component):
    ticks: Array
    """Rising times."""
    shares: Array
    """For each, the share of the events that came before it, and half of those at that time."""

    inputs = ("times",)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        times = np.sort(data.events.times)
        if not len(times):
            return cls(np.ones(1), np.zeros(1))
        horizon = _horizon(data.events.last_of_users(data.users), times[len(times) * 9 // 10])
        believed = np.searchsorted(times, horizon, "right")
        times[believed:] = times[believed - 1]  # a time that is ahead of the rest counts as now
        ticks = np.unique(times[np.linspace(0, len(times) - 1, TICKS).astype(np.int64)])
        before, through = (np.searchsorted(times, ticks, side) for side in ("left", "right"))
        return cls(ticks.astype(np.float64), (before + through) / (2 * len(times)))

    @property
    def now(self) -> int:
        """The newest time that is not far ahead of the one that many users have reached."""
        return int(self.ticks[-1])

    def age(self, times: Array) -> Array:
        """The share of the events that came after each time: 0 for now, and 1 if unknown."""
        return (
            self.shares[-1] - np.interp(times, self.ticks, self.shares, left=self.shares[-1] - 1)
        ).astype(np.float32)

    def days(self, times: Array) -> Array:
        """Days before now. An unknown time counts as the first."""
        return (np.maximum(self.now - np.maximum(times, self.ticks[0]), 0) / DAY).astype(np.float32)


def agreed_time(last_times: Array, recent: int) -> int:
    """The latest of the users' last times that can be believed."""
    return (
        int(last_times[last_times <= _horizon(last_times, recent)].max()) if last_times.any() else 0
    )


def _horizon(last_times: Array, recent: int) -> np.uint32:
    """The latest time that can be believed, given each user's last time.

    Those whose last time is `recent` or later are the active users.

    Some users are always the last ones. They may be ahead of the agreed time by a day, or in a
    quiet service by three times as long as it took for as many users to come before them.
    """
    latest = np.sort(last_times[last_times > 0])[::-1].astype(np.int64)
    if len(latest) < FEWEST_USERS:
        return np.uint32(latest[0])
    agreeing = max(AGREEING_USERS, round(AGREEING_SHARE * np.count_nonzero(latest >= recent)))
    agreed, earlier = latest[agreeing - 1], latest[2 * agreeing - 1]
    return np.uint32(min(agreed + max(DAY, 3 * (agreed - earlier)), latest[0]))
