"""Places times on the service's own clock, which runs from 0 at its first event to 1 at its last.

That clock counts events and not days, so one half-life on it suits a busy service and a quiet one,
and "now" is the newest time in the data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.sparse import Array
from recsys.models.component import Component, Fitter

TICKS = 1024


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
        ticks = np.unique(times[np.linspace(0, len(times) - 1, TICKS).astype(np.int64)])
        before, through = (np.searchsorted(times, ticks, side) for side in ("left", "right"))
        return cls(ticks.astype(np.float64), (before + through) / (2 * len(times)))

    @property
    def now(self) -> int:
        return int(self.ticks[-1])

    def age(self, times: Array) -> Array:
        """The share of the events that came after each time: 0 for now, and 1 if unknown."""
        return (
            self.shares[-1] - np.interp(times, self.ticks, self.shares, left=self.shares[-1] - 1)
        ).astype(np.float32)

    def days(self, times: Array) -> Array:
        """Days before now. An unknown time counts as the first."""
        return (np.maximum(self.now - np.maximum(times, self.ticks[0]), 0) / 86_400).astype(
            np.float32
        )
