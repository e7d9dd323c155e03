"""When listens and ratings happened."""

from typing import NamedTuple

import numpy as np

from recsys.data.sparse import Array, Matrix, entry_numbers, gather

UNKNOWN = 0
"""The time of whatever has none. It sorts before every real time."""
DAY = 86_400
YEAR = 365 * DAY


class Events(NamedTuple):
    """One element for each input row that has a time, in no particular order."""

    users: Array
    artists: Array
    times: Array
    """Seconds since 1970, as uint32."""
    values: Array
    """The row's number of plays, or its rating."""

    @staticmethod
    def none() -> "Events":
        return Events(*(np.zeros(0, kind) for kind in (np.int32, np.int32, np.uint32, np.float32)))

    def keep(self, wanted: Array) -> "Events":
        return self if wanted.all() else Events(*(column[wanted] for column in self))

    def by_pair(self) -> "Events":
        """In the order of a matrix's entries, which makes them far quicker to find in it."""
        order = np.argsort(self.users.astype(np.int64) << 32 | self.artists)
        return Events(*(gather(column, order) for column in self))

    def last_of_users(self, users: int) -> Array:
        """The time of each user's last event."""
        times = np.full(users, UNKNOWN, np.uint32)
        np.maximum.at(times, self.users, self.times)
        return times

    def earliest(self, matrix: Matrix) -> Array:
        """For each stored entry of a users × artists matrix, the time of its first event."""
        reversed_ = self._replace(times=~self.times).latest(matrix)
        return np.where(reversed_ == UNKNOWN, np.uint32(UNKNOWN), ~reversed_)

    def totals(self, matrix: Matrix) -> Array:
        """For each stored entry of a users × artists matrix, the sum of its events' values."""
        places = entry_numbers(matrix, self.users, self.artists) + 1
        return np.bincount(places, self.values, matrix.nnz + 1)[1:]

    def latest(self, matrix: Matrix) -> Array:
        """For each stored entry of a users × artists matrix, the time of its last event."""
        times = np.full(matrix.nnz + 1, UNKNOWN, np.uint32)  # the last takes pairs not stored
        np.maximum.at(times, entry_numbers(matrix, self.users, self.artists), self.times)
        return times[:-1]
