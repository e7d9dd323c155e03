"""Compares artists' vectors within one user's likes and list. Vectors are int8, of one length."""

from typing import Any, NamedTuple

import numpy as np

from recsys.data.sparse import Array, Matrix, row_counts
from recsys.kernels.accumulate import Int, Sparse, entries, fixed, sparse
from recsys.kernels.compiler import kernel, prefetch, step
from recsys.kernels.factors import LARGEST

MOST_TASTES = 8
UNTOUCHED = 9
"""Nothing is owed in the first places, where a weaker artist would cost the most."""


def closest_likes(vectors: Array, weights: Matrix, wanted: Matrix, least: float) -> Array:
    """For each stored (i, j) of `wanted`, the artist in `weights[i]` that is most like j, or −1.

    That is the highest weight × cosine, among the cosines that reach `least`.
    """
    found = np.full(wanted.nnz, -1, np.int32)
    _closest(fixed(vectors, np.int8), sparse(weights), sparse(wanted), least * LARGEST**2, found)
    return found


def fair_order(
    vectors: Array, likes: Matrix, lists: Matrix, k: int, alike: float, typical: float, fair: float
) -> Array:
    """Which entries of the ranked `lists` make up each row's first k, in their new order.

    The row's `likes`, in their order, are gathered into tastes: each joins the taste whose mean it
    is closest to, if that cosine reaches `alike`. A listed artist counts for a taste from a cosine
    of `typical`. A taste with share s of the likes gets at least `floor(fair · s · (p − 9))` of
    the first p places, for every p, while it has artists in the list. A row may have up to 250
    likes, whose sums then fit 16 bits.
    """
    counts = np.minimum(row_counts(lists), k)
    chosen = np.empty(counts.sum(), np.int64)
    memory = _Memory(
        np.empty((MOST_TASTES, vectors.shape[1]), np.int16),
        np.empty(MOST_TASTES),
        np.empty(MOST_TASTES),
        np.empty(MOST_TASTES),
        np.empty(row_counts(lists).max(initial=0), np.int64),
    )
    _fair(
        fixed(vectors, np.int8),
        sparse(likes),
        sparse(lists),
        k,
        alike,
        typical,
        fair,
        memory,
        chosen,
    )
    return chosen


class _Memory(NamedTuple):
    sums: Array
    """For each taste, the sum of its artists' vectors."""
    lengths: Array
    shares: Array
    placed: Array
    tastes: Array
    """For each entry of the list, its taste, or one of the marks below."""


NO_TASTE, NOT_YET_KNOWN, PLACED = -1, -2, -3


@step
def _dot(left: Array, right: Array) -> Any:
    total = np.int32(0)
    for i in range(np.uint64(len(left))):
        total = np.int32(total + np.int32(left[i]) * np.int32(right[i]))
    return total


@step
def _fetch(vectors: Array, artists: Array) -> None:
    for artist in artists:
        for place in range(0, vectors.shape[1], 64):
            prefetch(vectors, np.uint64(artist * vectors.shape[1] + place))


@kernel
def _closest(vectors: Array, weights: Sparse, wanted: Sparse, least: float, found: Array) -> None:
    for row in range(len(wanted.starts) - 1):
        own, their_weights = entries(weights, np.uint32(row))
        for pair in range(wanted.starts[row], wanted.starts[row + 1]):
            best, vector = 0.0, vectors[wanted.columns[pair]]
            for i, artist in enumerate(own):
                dot = _dot(vectors[artist], vector)
                if dot >= least and dot * their_weights[i] > best:
                    best, found[pair] = dot * their_weights[i], artist


@step
def _taste_of(vector: Array, count: Int, alike: float, memory: _Memory) -> int:
    best, found = alike * LARGEST, NO_TASTE
    for taste in range(count):
        cosine = _dot(memory.sums[taste], vector) / memory.lengths[taste]
        if cosine >= best:
            best, found = cosine, taste
    return found


@step
def _gather_tastes(vectors: Array, likes: Sparse, row: Int, alike: float, memory: _Memory) -> int:
    """Fill the sums, lengths and shares. Returns the number of tastes."""
    artists, weights = entries(likes, row)
    count, total = 0, 0.0
    for i, artist in enumerate(artists):
        total += weights[i]
        taste = _taste_of(vectors[artist], count, alike, memory)
        if taste == NO_TASTE:
            if count == MOST_TASTES:
                continue
            taste, count = count, count + 1
            memory.sums[taste, :] = 0
            memory.shares[taste] = 0
        own = memory.sums[taste]
        for j in range(np.uint64(len(own))):
            own[j] += vectors[artist, j]
        memory.lengths[taste] = np.sqrt(np.float64(_dot(own, own))) + 1e-9
        memory.shares[taste] += weights[i]
    for taste in range(count):
        memory.shares[taste] /= total
        memory.placed[taste] = 0
    return count


@kernel
def _fair(
    vectors: Array,
    likes: Sparse,
    lists: Sparse,
    k: int,
    alike: float,
    typical: float,
    fair: float,
    memory: _Memory,
    chosen: Array,
) -> None:
    used, tastes = 0, memory.tastes
    for row in range(len(lists.starts) - 1):
        listed = entries(lists, np.uint32(row))[0]
        _fetch(vectors, entries(likes, np.uint32(row))[0])
        _fetch(vectors, listed[:k])
        count = _gather_tastes(vectors, likes, np.uint32(row), alike, memory)
        tastes[: len(listed)] = NOT_YET_KNOWN
        for place in range(1, min(k, len(listed)) + 1):
            owed = NO_TASTE
            for taste in range(count):
                if memory.placed[taste] + 1 <= fair * memory.shares[taste] * (place - UNTOUCHED):
                    owed = taste
            first = pick = -1
            for i, artist in enumerate(listed):
                if tastes[i] == NOT_YET_KNOWN:
                    _fetch(vectors, listed[i + 4 : i + 5])
                    tastes[i] = _taste_of(vectors[artist], count, typical, memory)
                if tastes[i] != PLACED:
                    first = i if first < 0 else first
                    if owed == NO_TASTE or tastes[i] == owed:
                        pick = i
                        break
            if pick < 0:  # that taste has no artist left in the list
                pick, memory.shares[owed] = first, 0
            if tastes[pick] >= 0:
                memory.placed[tastes[pick]] += 1
            tastes[pick], chosen[used] = PLACED, np.int64(lists.starts[row]) + pick
            used += 1
