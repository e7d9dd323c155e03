"""The shelves of a home page: several short lists for each user, which repeat no artist."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from recsys.config.shelves import Shelf
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    empty,
    keep_entries,
    ones,
    row_counts,
    union,
    with_values,
)
from recsys.kernels.product import top_entries
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.popularity import Popularity
from recsys.models.ranker import Filling, Ranker
from recsys.models.similar_artists import SimilarArtists
from recsys.models.svd import Svd
from recsys.ranking.filters import DAY, new_artists, rising_artists, tagged_artists
from recsys.ranking.serving import ServedLists, Server, Source

LOVED = 1 - 1e-4
"""A like of this size is at least the user's own average."""


@dataclass(frozen=True)
class FittedShelf:
    name: str
    settings: Shelf
    pools: tuple[Array, ...]
    """True for the artists that qualify. A later pool fills what an earlier one could not."""

    @staticmethod
    def fit(fitter: Fitter, name: str, settings: Shelf) -> "FittedShelf":
        pools = [tagged_artists(fitter.data, name, settings.tags)]
        if settings.kind == "new":
            pools = [pools[0] & new_artists(fitter, settings.days)]
        elif settings.kind == "trending":
            pools = rising_artists(fitter, pools[0], settings.length)
        return FittedShelf(name, settings, tuple(pools))


class Shelved(NamedTuple):
    lists: RankedLists
    """For each user in turn, a list for each shelf."""
    shelves: Array
    """For each listed artist, the place of its shelf."""
    seeds: Array
    """For each, the artist that its shelf is built on, or −1."""


@dataclass(frozen=True)
class Shelves:
    shelves: tuple[FittedShelf, ...]
    by_taste: ServedLists
    """Ranks any artists for a user."""
    by_seed: ServedLists
    """Ranks them for someone who has heard a single artist."""
    now: int

    @staticmethod
    def fit(fitter: Fitter, lists: ServedLists) -> "Shelves":
        shelves = [FittedShelf.fit(fitter, *each) for each in fitter.settings.shelves.items()]
        alike = (Source(fitter.fit(kind)) for kind in (SimilarArtists, Svd, Popularity))
        # Calibration is for a whole list. A narrow shelf has no room for every taste.
        by_taste = replace(lists, vectors=None)
        return Shelves(tuple(shelves), by_taste, ServedLists(tuple(alike)), fitter.fit(Clock).now)

    def fill(
        self, histories: Histories, blocks: Exclusions, excluded: Exclusions, best: RankedLists
    ) -> Shelved:
        """`excluded` is `blocks` with what the users have seen, and `best` their usual lists."""
        rows, shape = np.arange(len(histories), dtype=np.int32), excluded.shape
        taken, used_seeds = empty(*shape), empty(*shape)
        parts, seeds = [], []
        for shelf in self.shelves:
            kind, seed = shelf.settings.kind, np.full(len(rows), -1, np.int32)
            rankers: list[Ranker] = [Listed(best.block(shape[1])), Server(self.by_taste, histories)]
            if kind == "rediscover":
                rankers = [Listed(self._forgotten(histories, shelf.settings.days))]
            elif kind == "because":
                picks = _favourites(histories, blocks.also(used_seeds), shelf.pools[0])
                used_seeds, seed[row_counts(picks) > 0] = union(used_seeds, picks), picks.indices
                rankers = [Server(self.by_seed, histories.of_strangers(picks, self.now))]
            people = rows[seed >= 0] if kind == "because" else rows
            top = _fill(shelf, rankers, people, blocks if kind == "rediscover" else excluded, taken)
            taken = union(taken, top.block(shape[1]))
            parts.append(top)
            seeds.append(seed[top.owners()])
        found = RankedLists.join(parts)
        order = np.argsort(found.owners(), kind="stable")
        counts = np.column_stack([part.counts for part in parts]).ravel()
        lists = RankedLists(
            np.repeat(histories.rows, len(parts)), counts, found.columns[order], found.scores[order]
        )
        places = np.repeat(np.tile(np.arange(len(parts), dtype=np.int32), len(rows)), counts)
        return Shelved(lists, places, np.concatenate(seeds)[order])

    def _forgotten(self, histories: Histories, days: int) -> Matrix:
        """Each user's loved artists that they have not played lately, the best loved first."""
        likes = histories.likes
        idle = (histories.times < self.now - days * DAY) & (histories.last_heard is not None)
        forgotten = keep_entries(likes, idle & (likes.data >= LOVED))
        return top_entries(forgotten, likes.shape[1]).block(likes.shape[1])


@dataclass(frozen=True)
class Listed:
    """Ranks by lists that are already made, with their rows in rank order."""

    lists: Matrix

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        return (
            RankedLists.of_matrix(excluded.permitted(self.lists[rows])).first(k)._replace(rows=rows)
        )


def _favourites(histories: Histories, blocks: Exclusions, preferred: Array) -> Matrix:
    """1 at each user's strongest recent like: among the `preferred` artists, if they have one."""
    likes = histories.likes
    weights = likes.data * histories.recency[1] + 1000 * preferred[likes.indices]
    return ones(top_entries(blocks.permitted(with_values(likes, weights)), 1).block(likes.shape[1]))


def _fill(
    shelf: FittedShelf,
    rankers: Sequence[Ranker],
    people: Array,
    excluded: Exclusions,
    taken: Matrix,
) -> RankedLists:
    """A list for each row of `excluded`. It repeats what is `taken` only to become full."""
    filling = Filling(excluded.shape, shelf.settings.length)
    for ruled_out in excluded.also(taken), excluded:
        for pool in filter(np.any, shelf.pools):
            for ranker in rankers:
                filling.add(ranker, people, ruled_out.within(pool))
    return filling.lists()[0]
