"""Finds the times that say nothing about when anyone listened.

Those are strays, such as 1970 or 2099, and the moments at which old rows were loaded in bulk. Their
rows still count, as rows with no time.
"""

import time

import numpy as np

from recsys.data.events import DAY, YEAR, Events
from recsys.data.sparse import Array, runs

JUDGED_FROM = 200
"""With fewer events than this, no time is called implausible."""
STRAY_SHARE = 0.1
"""At either end of the timeline, up to this share of the times can be found to be strays."""
BULK_SHARE, BULK_FACTOR, MOST_BULKS = 0.01, 20, 5
"""A moment is crowded if it has this share of all events, and this many times the usual."""
BURST_SHARE, BURST_FACTOR, BURST_EVENTS = 0.01, 5, 5
"""An artist has a burst in a crowded moment if it has this share of the moment's events, this many
times its share of the other events, and at least this many of them."""


def implausible(events: Events) -> Array:
    """True for each event whose time is a stray, or that of a bulk load."""
    if len(events.times) < JUDGED_FROM:
        return np.zeros(len(events.times), np.bool_)
    odd = _in_bulk(events)
    if not odd.all():
        odd[~odd] = _strays(events.times[~odd])
    return odd


def _strays(times: Array) -> Array:
    """True beyond a gap that is longer than all the rest of the timeline, and than a year.

    After such a gap, only times that have yet to come are strays: a service may pause and resume.
    """
    ordered = np.sort(times).astype(np.int64)
    tail = int(STRAY_SHARE * len(ordered))
    longest = max(ordered[-tail - 1] - ordered[tail], YEAR)
    gaps = np.flatnonzero(np.diff(ordered) > longest)
    early = gaps[gaps < tail]
    late = gaps[(gaps >= len(ordered) - tail - 1) & (ordered[gaps + 1] > time.time() + DAY)]
    first, last = ordered[early.max(initial=-1) + 1], ordered[late.min(initial=len(ordered) - 1)]
    return (times < first) | (times > last)


def _in_bulk(events: Events) -> Array:
    """True in the moments, of up to an hour, that have far more events than a usual one.

    A load is spread over the catalogue. A crowd that gathers for a new release is not, and is real.
    """
    times, ordered = events.times, np.sort(events.times)
    low, high = np.quantile(runs(ordered)[0], [0.1, 0.9])
    length = np.uint32(np.clip((high - low) / 2000, 1, 3600))
    moments, sizes = runs(ordered // length)
    # The usual size is that of the median event's moment, leaving the few largest moments aside.
    others = np.sort(sizes)[:-MOST_BULKS]
    if not len(others):
        return np.full(len(times), len(moments) == 1)
    usual = others[np.searchsorted(np.cumsum(others), others.sum() / 2)]
    most = max(BULK_SHARE * len(times), BULK_FACTOR * usual)
    bulk = np.isin(times // length, moments[sizes > most])
    if not bulk.any():
        return bulk
    elsewhere = np.bincount(events.artists[~bulk], minlength=events.artists.max() + 1)
    crowded = np.flatnonzero(bulk)
    for moment in moments[sizes > most]:
        rows = crowded[times[crowded] // length == moment]
        loaded = ~_in_burst(events.artists[rows], elsewhere)
        bulk[rows] = loaded & (np.count_nonzero(loaded) > most)
    return bulk


def _in_burst(artists: Array, elsewhere: Array) -> Array:
    """For each event of a moment, whether its artist has far more of them than `elsewhere`."""
    counts = np.bincount(artists, minlength=len(elsewhere))
    shares, usual = counts / len(artists), elsewhere / max(elsewhere.sum(), 1)
    bursting: Array = shares >= np.maximum(BURST_SHARE, BURST_FACTOR * usual)
    return (bursting & (counts >= BURST_EVENTS))[artists]
