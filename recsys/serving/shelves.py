"""The shelves of a home page: several short lists for each user, which repeat no artist."""

from dataclasses import dataclass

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
from recsys.models.impression_discount import ImpressionDiscount
from recsys.models.ranker import Filling, Listed, Ranker, SharedRanker
from recsys.models.scores import SharedScores
from recsys.models.similar_artists import RelatedArtists
from recsys.serving.adjustments import AdjustedRanker, shown_lately
from recsys.serving.list_models import Filler
from recsys.serving.pages import Pages, Placed, Shelved
from recsys.serving.promotions import pinned_on, promoted
from recsys.serving.shelf_artists import days_since_arrival, rising_artists, tag_weights

LOVED = 1 - 1e-4
"""A like of this size is at least the user's own average."""
SEEDS_TRIED = 8
"""How many of a user's favourites are tried as the seed of a `because` shelf."""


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


@dataclass(frozen=True)
class Shelves:
    shelves: tuple[FittedShelf, ...]
    related: RelatedArtists
    discount: ImpressionDiscount
    now: int

    @staticmethod
    def fit(fitter: Fitter) -> "Shelves":
        shelves = tuple(FittedShelf.fit(fitter, *each) for each in fitter.settings.shelves.items())
        parts = fitter.fit(RelatedArtists), fitter.fit(ImpressionDiscount)
        return Shelves(shelves, *parts, fitter.fit(Clock).now)

    @property
    def names(self) -> list[str]:
        return [shelf.name for shelf in self.shelves]

    def fill(self, pages: Pages) -> Shelved:
        histories, shape = pages.histories, pages.excluded.shape
        rows, used_seeds = np.arange(shape[0], dtype=np.int32), empty(*shape)
        # A pinned artist is kept for its own shelf, so that no earlier one shows it too.
        taken = pinned_on(pages, {shelf.name: shelf.settings.length for shelf in self.shelves})
        parts, seeds = [], []
        for shelf in self.shelves:
            seed, unwanted = np.full(len(rows), -1, np.int32), self.unwanted(shelf, pages)
            if shelf.settings.kind == "because":
                unusable = pages.blocked.also(used_seeds)
                seed = self._seeds(shelf, histories, unusable, unwanted.also(taken))
                used_seeds = union(used_seeds, from_pairs(rows[seed >= 0], seed[seed >= 0], shape))
            fillers, filling = (
                self._fillers(shelf, pages, seed),
                Filling(shape, shelf.settings.length),
            )
            # An artist of an earlier shelf is repeated only if this one would else be short.
            for left_out in unwanted.also(taken), unwanted:
                for pool in filter(np.any, shelf.pools):
                    for source, ranker, people in fillers:
                        filling.add(ranker, people, left_out.within(pool), source)
            placed = Placed(*filling.lists())
            parts.append(promoted(pages, placed, shelf.name, filling.length, shelf.pools[-1]))
            taken = union(taken, parts[-1].lists.block(shape[1]))
            seeds.append(seed[parts[-1].lists.owners()])
        found = RankedLists.join(part.lists for part in parts)
        order = np.argsort(found.owners(), kind="stable")
        counts = np.column_stack([part.lists.counts for part in parts]).ravel()
        lists = RankedLists(
            np.repeat(rows, len(parts)), counts, found.columns[order], found.scores[order]
        )
        places = np.repeat(np.tile(np.arange(len(parts), dtype=np.int32), len(rows)), counts)
        sources = np.concatenate([part.sources for part in parts])
        return Shelved(lists, places, np.concatenate(seeds)[order], sources[order])

    def unwanted(self, shelf: FittedShelf, pages: Pages) -> Exclusions:
        """What the shelf must not hold for each user."""
        unwanted = pages.blocked if shelf.settings.kind == "rediscover" else pages.excluded
        if days := shelf.settings.repeat_after_days:
            return unwanted.also(shown_lately(pages.histories, self.discount, shelf.name, days))
        return unwanted

    def _fillers(self, shelf: FittedShelf, pages: Pages, seeds: Array) -> list[Filler]:
        """What fills the shelf, in order."""
        rows, width = np.arange(len(seeds), dtype=np.int32), pages.excluded.shape[1]

        def own(source: str, ranker: Ranker, people: Array = rows) -> Filler:
            return pages.models.place_of(source), AdjustedRanker(ranker, pages.adjustments), people

        if shelf.settings.kind == "rediscover":
            return [
                own("rediscover", Listed(self._forgotten(pages.histories, shelf.settings.days)))
            ]
        if shelf.settings.kind == "because":
            return [
                own("similar", Listed(self.related.table[np.maximum(seeds, 0)]), rows[seeds >= 0])
            ]
        # It starts from the main list, whose rows keep their scores and their sources.
        lists, sources = pages.unpromoted
        fillers: list[Filler] = [
            (source, Listed(lists.keep(sources == source).block(width)), rows)
            for source in np.unique(sources)
        ]
        last = [own("catalogue", SharedRanker(shelf.catalogue))] if shelf.catalogue else []
        return fillers + pages.rankers() + last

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
