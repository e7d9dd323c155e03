"""Impressions as compact records, and their aggregates for each user and artist."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recsys.data.events import DAY
from recsys.data.sparse import Array

RECORD = np.dtype(
    [("user", "i4"), ("artist", "i4"), ("seconds", "f8"), ("position", "u2"), ("surface", "i2")]
)
"""A position of 0 is unknown. A surface is a number, or −1 for one that is not told apart."""
USUAL_POSITION = 5
"""What an unknown position counts as."""

_LOG_POSITIONS = np.log(np.append(USUAL_POSITION, np.arange(1, 2**16)))


class Span(NamedTuple):
    """Where and when an artist was promoted."""

    artist: int
    surface: int
    members: Array | None
    """True for each user whom it was for. None if it was for everyone."""
    start: float
    end: float


class Pairs(NamedTuple):
    """Distinct pairs of a user and an artist, in order, and some float32 values of each."""

    users: Array
    artists: Array
    values: list[Array]


def by_pair(records: Array) -> Array:
    """The records in order of user, then artist."""
    if not len(records):
        return records
    users, artists = records["user"].astype(np.int64), records["artist"]
    keys = (users - users.min()) * (int(artists.max()) + 1) + artists
    row_bits = len(records).bit_length()
    if int(keys.max()).bit_length() + row_bits > 63:
        return records.take(np.argsort(keys))
    # Sorting the keys with each row's number in their low bits takes half the time of `argsort`.
    keys <<= row_bits
    keys |= np.arange(len(records))
    keys.sort()
    keys &= (1 << row_bits) - 1
    return records.take(keys)


def are_promoted(records: Array, spans: Sequence[Span], artists: int) -> Array:
    """True for each record that one of the spans covers."""
    covered = np.zeros(len(records), np.bool_)
    if not spans:
        return covered
    promoted = np.zeros(artists, np.bool_)
    promoted[[span.artist for span in spans]] = True
    rows = np.flatnonzero(promoted[records["artist"]])
    rows = rows[np.argsort(records["artist"][rows])]
    candidates = records.take(rows)
    edges = np.searchsorted(candidates["artist"], [(s.artist, s.artist + 1) for s in spans])
    for span, (first, stop) in zip(spans, edges, strict=True):
        theirs = candidates[first:stop]
        inside = (theirs["seconds"] >= span.start) & (theirs["seconds"] < span.end)
        inside &= theirs["surface"] == span.surface
        if span.members is not None:
            inside &= span.members[theirs["user"]]
        covered[rows[first:stop][inside]] = True
    return covered


def totals(records: Array) -> Pairs:
    """Of records in order: each pair's count, geometric mean position and last day."""
    starts, (users, artists, [days]) = _last_days(records)
    counts = np.diff(starts, append=len(records))
    logs = np.add.reduceat(_LOG_POSITIONS.take(records["position"]), starts)
    positions = np.exp(logs / counts).astype(np.float32)
    return Pairs(users, artists, [counts.astype(np.float32), positions, days])


def last_days(records: Array) -> Pairs:
    """Of records in order: the day of each pair's last."""
    return _last_days(records)[1]


def _last_days(records: Array) -> tuple[Array, Pairs]:
    """Also where each pair's records start."""
    users, artists, is_first = records["user"], records["artist"], np.ones(len(records), np.bool_)
    is_first[1:] = (artists[1:] != artists[:-1]) | (users[1:] != users[:-1])
    starts = np.flatnonzero(is_first)
    days = np.maximum.reduceat(records["seconds"], starts) / DAY
    return starts, Pairs(users[starts], artists[starts], [days.astype(np.float32)])
