"""Keeps the k best entries of each row; of equal scores, the lowest label.

A heap would mispredict a branch for most of what it takes in. Instead a bisection, whose counting
loops the compiler vectorises, finds a threshold that leaves a few more than k. These are packed
into integers that NumPy sorts. A long row is first dealt into lanes, and only the lanes with the
best entries are searched.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.kernels.accumulate import ZERO, Int, unsigned
from recsys.kernels.compiler import kernel, step

EMPTY = np.iinfo(np.int64).max
BATCH_KEYS = 1 << 17
"""Keys sorted at a time: few enough to stay in the cache."""
LANES_PER_KEY = 4
"""So about a quarter of the lanes are searched."""


class Scratch(NamedTuple):
    """One thread's working memory, each array as wide as a row."""

    sums: Array
    touched: Array
    totals: Array
    scores: Array
    bits: Array
    """The same memory as `scores`, read as integers."""
    keys: Array
    lanes: Array
    spare: Array
    """Like `sums`, and also left at 0."""


_per_thread = threading.local()


def scratch(width: int) -> Scratch:
    """This thread's working memory. Kernels leave `sums` at 0, so it serves call after call."""
    memory = getattr(_per_thread, "memory", None)
    if memory is None or len(memory.sums) < width:
        scores = np.empty(width, np.float32)
        touched, keys = np.empty(width, np.uint32), np.empty(width, np.int64)
        sums, spare, totals = np.zeros(width), np.zeros(width), np.empty(width)
        lanes = np.empty(width, np.int32)
        memory = Scratch(sums, touched, totals, scores, scores.view(np.int32), keys, lanes, spare)
        _per_thread.memory = memory
    return Scratch(*(array[:width] for array in memory))


def ranked(fill: Callable[..., None], inputs: Any, rows: Array, k: int, width: int) -> RankedLists:
    """The top k of each row, from a kernel `fill(inputs, rows, k, scratch, keys)`."""
    k = min(k, width)
    room = min(width, -(-(k + k // 3 + 1) // 16) * 16)
    memory = scratch(width)
    batch = max(1, min(len(rows), BATCH_KEYS // max(room, 1)))
    keys = np.empty((batch, room), np.int64)
    counts = np.zeros(len(rows), np.int32)
    columns, bits = np.empty((2, len(rows) * k), np.int32)
    used = 0
    for start in range(0, len(rows) if k else 0, batch):
        some = unsigned(rows[start : start + batch])
        fill(inputs, some, k, memory, keys)
        keys[: len(some)].sort(axis=1)
        used += _unpack(keys, k, counts[start : start + batch], columns[used:], bits[used:])
    return RankedLists(rows, counts, columns[:used].copy(), bits[:used].view(np.float32).copy())


@step
def select_totals(
    memory: Scratch, count: Int, scale: float, labels: Array, k: int, out: Array
) -> None:
    """`select`, scoring each candidate as `scale` times its total."""
    totals, scores = memory.totals, memory.scores
    for i in range(np.uint64(count)):
        scores[i] = scale * totals[i]
    select(memory, count, labels, k, out)


@step
def select(memory: Scratch, count: Int, labels: Array, k: int, out: Array) -> None:
    """Fill `out` with keys, among them the best k of `scores[:count]` for `touched[:count]`."""
    bits, touched, keys = memory.bits[:count], memory.touched, memory.keys
    for i in range(np.uint64(count)):
        bits[i] = ~_ordered(bits[i])
    if count >= 2 * LANES_PER_KEY * len(out):
        kept = _lowest_by_lanes(bits, k, len(out), memory.lanes[: LANES_PER_KEY * len(out)], keys)
    else:
        limit, kept = _threshold(bits, k, len(out)), ZERO
        for i in range(np.uint64(count)):
            keys[kept] = i
            kept += np.uint64(bits[i] <= limit)
    for i in range(kept):
        place = np.uint64(keys[i])
        keys[i] = np.int64(bits[place]) << 32 | np.int64(labels[touched[place]])
    # Many equal scores may be left. Keys are distinct, so this threshold always fits.
    limit = _threshold(keys[:kept], k, len(out))
    used = 0
    for i in range(kept):
        if keys[i] <= limit:
            out[used] = keys[i]
            used += 1
    out[used:] = EMPTY


@step
def _lowest_by_lanes(values: Array, k: int, room: int, lanes: Array, places: Array) -> Int:
    """Put in `places` those of some values, among them the k lowest. Returns how many.

    If the lowest values of k lanes do not exceed a limit, then neither do the k lowest of all.
    """
    count, width = np.uint64(len(values)), np.uint64(len(lanes))
    for lane in range(width):
        lanes[lane] = values[lane]
    for first in range(width, count, width):
        dealt = values[first:]
        for lane in range(min(width, count - first)):
            lanes[lane] = min(lanes[lane], dealt[lane])
    limit, searched, kept = _threshold(lanes, k, (k + room) // 2), ZERO, ZERO
    for lane in range(width):
        lowest, lanes[searched] = lanes[lane], lane
        searched += np.uint64(lowest <= limit)
    for first in range(ZERO, count, width):
        for j in range(searched):
            place = first + np.uint64(lanes[j])
            if place >= count:
                break
            places[kept] = place
            kept += np.uint64(values[place] <= limit)
    return kept


@step
def kth_best(memory: Scratch, count: Int, k: int) -> float:
    """A little less than the k-th best of `scores[:count]`, which stay as they were; or −∞."""
    if count <= k:
        return -np.inf
    bits = memory.bits[:count]
    for i in range(np.uint64(count)):
        bits[i] = ~_ordered(bits[i])
    limit = np.int32(_threshold(bits, k, k))
    for i in range(np.uint64(count)):
        bits[i] = _ordered(np.int32(~bits[i]))
    first, bits[0] = bits[0], _ordered(np.int32(~limit))
    score = np.float64(memory.scores[0])
    bits[0] = first
    return score - 1e-5 * abs(score)  # the margin covers rounding to float32


@step
def _ordered(bits: np.int32) -> np.int32:
    """Maps a float's bits to an integer that rises with the float. It is its own inverse."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@step
def _threshold(values: Array, k: int, room: int) -> Int:
    """A limit that at least k values do not exceed, and no more than `room` unless they tie."""
    count = np.uint64(len(values))
    if count <= room:
        return EMPTY
    low = high = values[0]
    for i in range(count):
        low, high = min(low, values[i]), max(high, values[i])
    lowest, highest = np.int64(low), np.int64(high)
    while lowest < highest:
        middle = values.dtype.type((lowest >> 1) + (highest >> 1) + (lowest & highest & 1))
        within = np.int32(0)
        for i in range(count):
            within = np.int32(within + np.int32(values[i] <= middle))
        if within < k:
            lowest = middle + 1
        elif within > room:
            highest = middle
        else:
            return np.int64(middle)
    return highest


@kernel
def _unpack(keys: Array, k: int, counts: Array, labels: Array, bits: Array) -> int:
    used = 0
    for row in range(len(counts)):
        best, their_labels, their_bits, count = keys[row], labels[used:], bits[used:], 0
        for i in range(np.uint64(k)):  # Empty keys come last, and the next row overwrites them.
            their_labels[i] = best[i] & 0xFFFFFFFF
            their_bits[i] = _ordered(np.int32(~best[i] >> 32))
            count += best[i] != EMPTY
        counts[row] = count
        used += count
    return used
