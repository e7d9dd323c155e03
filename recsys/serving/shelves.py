"""The shelves of a home page: several short lists for each user, which repeat no artist."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recsys.config.shelves import Shelf
from recsys.data.events import DAY
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    empty,
    from_pairs,
    keep_entries,
    row_counts,
    union,
    with_values,
)
from recsys.kernels.product import top_entries
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.ranker import Filling, Listed, Ranker, SharedRanker
from recsys.models.scores import SharedScores
from recsys.models.similar_artists import RelatedArtists
from recsys.serving.list_models import ListModels
from recsys.serving.shelf_artists import days_since_arrival, rising_artists, tag_weights

LOVED = 1 - 1e-4
"""A like of this size is at least the user's own average."""
SEEDS_TRIED = 8
"""How many of a user's favourites are tried as the seed of a `because` shelf."""
OWN_SOURCES = "similar", "rediscover", "catalogue"
"""What places the rows that no model of the user's list does."""

Filler = tuple[int, Ranker, Array]
"""A source's place in `Shelves.sources`, its ranker, and the rows that it serves."""


@dataclass(frozen=True)
class FittedShelf:
    name: str
    settings: Shelf
    pools: tuple[Array, ...]
    """True for the artists that qualify. A later pool fills what an earlier one could not."""
    catalogue: SharedScores | None
    """The order of the artists that qualify and that no model ranks for a user: the newest first,
    or those with most of the shelf's tags."""

    @staticmethod
    def fit(fitter: Fitter, name: str, settings: Shelf) -> "FittedShelf":
        weights = tag_weights(fitter.data, name, settings.tags)
        pools = [weights > 0 if settings.tags else np.ones(len(weights), np.bool_)]
        catalogue = SharedScores.of(weights, weights > 0) if settings.tags else None
        if settings.kind == "new":
            ages = days_since_arrival(fitter)
            pools = [pools[0] & (ages <= settings.days)]
            catalogue = SharedScores.of(np.where(pools[0], -ages, 0), pools[0])
        elif settings.kind == "trending":
            pools = rising_artists(fitter, pools[0], settings.length)
        return FittedShelf(name, settings, tuple(pools), catalogue)


class Shelved(NamedTuple):
    lists: RankedLists
    """For each user in turn, a list for each shelf."""
    shelves: Array
    """For each listed artist, the place of its shelf."""
    seeds: Array
    """For each, the artist that its shelf is built on, or −1."""
    sources: Array
    """For each, the place in `Shelves.sources` of what listed it."""


@dataclass(frozen=True)
class Shelves:
    shelves: tuple[FittedShelf, ...]
    by_taste: ListModels
    """Ranks any artists for a user."""
    related: RelatedArtists
    now: int

    @staticmethod
    def fit(fitter: Fitter, lists: ListModels) -> "Shelves":
        shelves = [FittedShelf.fit(fitter, *each) for each in fitter.settings.shelves.items()]
        return Shelves(tuple(shelves), lists, fitter.fit(RelatedArtists), fitter.fit(Clock).now)

    @property
    def names(self) -> list[str]:
        return [shelf.name for shelf in self.shelves]

    @property
    def sources(self) -> list[str]:
        return [*self.by_taste.names, *OWN_SOURCES]

    def fill(
        self,
        histories: Histories,
        blocks: Exclusions,
        excluded: Exclusions,
        best: RankedLists,
        best_sources: Array,
    ) -> Shelved:
        """`excluded` is `blocks` with what the users have seen, and `best` their main lists."""
        rows, shape = np.arange(len(histories), dtype=np.int32), excluded.shape
        taken, used_seeds = empty(*shape), empty(*shape)
        parts, seeds, sources = [], [], []
        # A shelf starts from the main list, whose rows keep their scores and their sources.
        from_list: list[Filler] = [
            (source, Listed(best.keep(best_sources == source).block(shape[1])), rows)
            for source in np.unique(best_sources)
        ]
        for shelf in self.shelves:
            seed = np.full(len(rows), -1, np.int32)
            if shelf.settings.kind == "because":
                seed = self._seeds(shelf, histories, blocks.also(used_seeds), excluded.also(taken))
                used_seeds = union(used_seeds, from_pairs(rows[seed >= 0], seed[seed >= 0], shape))
            rankers = self._rankers(shelf, histories, seed, from_list)
            unwanted = blocks if shelf.settings.kind == "rediscover" else excluded
            filling = Filling(shape, shelf.settings.length)
            # An artist of an earlier shelf is repeated only if this one would else be short.
            for left_out in unwanted.also(taken), unwanted:
                for pool in filter(np.any, shelf.pools):
                    for source, ranker, people in rankers:
                        filling.add(ranker, people, left_out.within(pool), source)
            top, placed_by = filling.lists()
            taken = union(taken, top.block(shape[1]))
            parts.append(top)
            seeds.append(seed[top.owners()])
            sources.append(placed_by)
        found = RankedLists.join(parts)
        order = np.argsort(found.owners(), kind="stable")
        counts = np.column_stack([part.counts for part in parts]).ravel()
        lists = RankedLists(
            np.repeat(rows, len(parts)), counts, found.columns[order], found.scores[order]
        )
        places = np.repeat(np.tile(np.arange(len(parts), dtype=np.int32), len(rows)), counts)
        return Shelved(lists, places, np.concatenate(seeds)[order], np.concatenate(sources)[order])

    def _rankers(
        self, shelf: FittedShelf, histories: Histories, seeds: Array, from_list: list[Filler]
    ) -> list[Filler]:
        """What fills the shelf, in order."""
        rows = np.arange(len(histories), dtype=np.int32)
        similar, rediscover, catalogue = range(len(self.by_taste.sources), len(self.sources))
        if shelf.settings.kind == "rediscover":
            return [(rediscover, Listed(self._forgotten(histories, shelf.settings.days)), rows)]
        if shelf.settings.kind == "because":
            return [(similar, Listed(self.related.table[np.maximum(seeds, 0)]), rows[seeds >= 0])]
        rankers = from_list + self.by_taste.rankers(histories)
        if shelf.catalogue:
            rankers.append((catalogue, SharedRanker(shelf.catalogue), rows))
        return rankers

    def _seeds(
        self, shelf: FittedShelf, histories: Histories, unusable: Exclusions, excluded: Exclusions
    ) -> Array:
        """Each user's strongest recent like whose related artists can fill the shelf, or −1.

        If none can, it is the one that fills most of it. Likes with the shelf's tags come first.
        """
        likes, pool, table = histories.likes, shelf.pools[0], self.related.table
        weights = likes.data * histories.recency[1] + 1000 * pool[likes.indices]
        usable = keep_entries(with_values(likes, weights), row_counts(table)[likes.indices] > 0)
        tried = top_entries(unusable.permitted(usable), SEEDS_TRIED)
        offered = excluded.within(pool)[tried.owners()].permitted(table[tried.columns])
        filled = np.minimum(row_counts(offered), shelf.settings.length)
        tried = tried._replace(
            scores=(filled * (SEEDS_TRIED + 1) - tried.ranks()).astype(np.float32)
        )
        chosen, seeds = (
            top_entries(tried.block(len(pool)), 1),
            np.full(len(histories), -1, np.int32),
        )
        seeds[chosen.owners()] = chosen.columns
        return seeds

    def _forgotten(self, histories: Histories, days: int) -> Matrix:
        """Each user's loved artists that they have not played lately, the best loved first."""
        likes = histories.likes
        idle = (histories.times < self.now - days * DAY) & (histories.last_heard is not None)
        forgotten = keep_entries(likes, idle & (likes.data >= LOVED))
        return top_entries(forgotten, likes.shape[1]).block(likes.shape[1])
