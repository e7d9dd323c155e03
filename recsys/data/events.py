"""When listens and ratings happened."""

from typing import NamedTuple

import numpy as np

from recsys.data.sparse import Array, Matrix, entry_numbers, gather

UNKNOWN = 0
"""The time of whatever has none. It sorts before every real time."""
YEAR = 365 * 86_400
JUDGED_FROM = 200
"""With fewer events than this, no time is called implausible."""
STRAY_SHARE = 0.1
"""At either end of the timeline, up to this share of the times can be found to be strays."""
BULK_SHARE, BULK_FACTOR, MOST_BULKS = 0.01, 20, 5
"""A moment is a bulk load if it has this share of all events, and this many times the usual."""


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

    def plausible(self) -> "Events":
        """Without the times that say nothing about when anyone listened.

        Those are strays, such as 1970 or 2099, and the moments at which rows were loaded in bulk.
        """
        if len(self.times) < JUDGED_FROM:
            return self
        events = self.keep(~_in_bulk(self.times))
        return events.keep(~_strays(events.times)) if len(events.times) else events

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


def _strays(times: Array) -> Array:
    """True beyond a gap that is longer than all the rest of the timeline, and than a year."""
    ordered = np.sort(times).astype(np.int64)
    tail = int(STRAY_SHARE * len(ordered))
    longest = max(ordered[-tail - 1] - ordered[tail], YEAR)
    gaps = np.flatnonzero(np.diff(ordered) > longest)
    first = ordered[gaps[gaps < tail].max(initial=-1) + 1]
    last = ordered[gaps[gaps >= len(ordered) - tail - 1].min(initial=len(ordered) - 1)]
    return (times < first) | (times > last)


def _in_bulk(times: Array) -> Array:
    """True in the moments, of up to an hour, that have far more events than a usual one."""
    ordered = np.sort(times)
    low, high = np.quantile(_runs(ordered)[0], [0.1, 0.9])
    length = np.uint32(np.clip((high - low) / 2000, 1, 3600))
    found, sizes = _runs(ordered // length)
    # The usual size is that of the median event's moment, leaving the few largest moments aside.
    others = np.sort(sizes)[:-MOST_BULKS]
    if not len(others):
        return np.ones(len(times), np.bool_) if len(found) == 1 else np.zeros(len(times), np.bool_)
    usual = others[np.searchsorted(np.cumsum(others), others.sum() / 2)]
    bulk = sizes > max(BULK_SHARE * len(times), BULK_FACTOR * usual)
    return np.isin(times // length, found[bulk])


def _runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    return ordered[firsts], np.diff(firsts, append=len(ordered))
