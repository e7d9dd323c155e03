"""When things happen in a generated service. Times are days since its first day."""

import numpy as np

from recsys.data.sparse import Array
from recsys.data.synthetic.shape import Shape

_FIRST_DAY = np.datetime64("2025-01-01", "s")
_FASHION_DAYS = 10
"""About how long an artist stays in fashion on each side of their peak."""


def timestamps(days: Array) -> Array:
    return _FIRST_DAY + (days * 86_400).astype("timedelta64[s]")


class Timeline:
    """When each user joined and changed taste, and when each artist debuted and was in fashion."""

    def __init__(
        self, shape: Shape, random: np.random.Generator, tastes: Array, places: Array
    ) -> None:
        """`tastes` are the users' main tastes on the last day, and `places` the artists'."""
        self.shape, self.random, self.tastes, self.places = shape, random, tastes, places
        self.joined = self._some_days(shape.users, shape.late_share)
        self.changed = self._some_days(shape.users, shape.drift_share)
        self.former_tastes = random.permutation(tastes)

        debuts = self._some_days(shape.artists, shape.debut_share)
        debuts = np.where(debuts > 0, debuts, -random.uniform(1, 20 * 365, shape.artists))
        self.unheard = random.random(shape.artists) < shape.unheard_share
        last_days = shape.days * random.uniform(0.97, 1, shape.artists)
        self.debuts = np.where(self.unheard, last_days, debuts)

        self.fashionable = random.permutation(shape.artists)[: int(3 * shape.artists**0.5)]
        self.peaks = np.sort(random.uniform(0, shape.days + _FASHION_DAYS, len(self.fashionable)))

    def _some_days(self, count: int, share: float) -> Array:
        """A random day for a share of the entries, and 0 for the rest."""
        days = self.random.uniform(0, self.shape.days, count)
        return np.where(self.random.random(count) < share, days, 0)

    def draw_days(self, users: Array) -> Array:
        return self.random.uniform(self.joined[users], self.shape.days)

    def main_tastes(self, users: Array, days: Array) -> Array:
        return np.where(days < self.changed[users], self.former_tastes[users], self.tastes[users])

    def follow_trends(self, artists: Array, days: Array, wanted: Array) -> Array:
        """Give some listens to whichever of three artists then in fashion is nearest in taste."""
        moved = np.flatnonzero(self.random.random(len(artists)) < self.shape.trend_share)
        around = days[moved] + self.random.normal(0, _FASHION_DAYS, (3, len(moved)))
        offered = self.fashionable[np.searchsorted(self.peaks[:-1], around)]
        nearest = np.cos(2 * np.pi * (self.places[offered] - wanted[moved])).argmax(axis=0)
        artists = artists.copy()
        artists[moved] = offered[nearest, np.arange(len(moved))]
        return artists

    def after_debuts(self, artists: Array, days: Array) -> Array:
        """Move a listen that came before the artist's debut to after it, most often soon after."""
        debuts = self.debuts[artists]
        later = debuts + (self.shape.days - debuts) * self.random.random(len(days)) ** 2
        return np.where(days < debuts, later, days)
