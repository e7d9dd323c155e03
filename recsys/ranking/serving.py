"""The list that each user is shown: the leading model's, filled up from the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, row_counts
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.product import Operand
from recsys.models.component import Component, Fitter
from recsys.models.feltpn import Feltpn
from recsys.models.friends_taste import FriendsTaste
from recsys.models.histories import Histories
from recsys.models.influence_sets import InfluenceSets
from recsys.models.model import Model
from recsys.models.popularity import Popularity
from recsys.ranking.blend import Blend
from recsys.registry import model_class


@dataclass(frozen=True)
class Source:
    model: Model
    serves: Literal["everyone", "listeners", "newcomers"] = "everyone"
    """A newcomer is someone who likes no artist yet."""


class Served(NamedTuple):
    lists: RankedLists
    sources: Array
    """For each listed artist, the place in `ServedLists.sources` of the model that listed it."""
    because: Array
    """For each, the user's own artist that supports it most, or −1."""


@dataclass(frozen=True)
class ServedLists:
    sources: tuple[Source, ...]
    support: Operand | None = None
    """Links from a user's own artists to others, if the rows are to give a reason."""

    @staticmethod
    def led_by(lead: Model, fitter: Fitter) -> "ServedLists":
        popular = Source(fitter.fit(Popularity))
        if isinstance(lead, Popularity):
            return ServedLists((popular,))
        # The blend has fewer candidates than a very long list needs.
        first = (
            [Source(lead, "listeners"), Source(fitter.fit(Feltpn))]
            if isinstance(lead, Blend)
            else [Source(lead)]
        )
        neighbors = [] if isinstance(lead, InfluenceSets) else [Source(fitter.fit(InfluenceSets))]
        return ServedLists((*first, *neighbors, *ServedLists.fallback(fitter).sources))

    @staticmethod
    def fallback(fitter: Fitter) -> "ServedLists":
        return ServedLists(
            (Source(fitter.fit(FriendsTaste), "newcomers"), Source(fitter.fit(Popularity)))
        )

    @staticmethod
    def components(settings: Settings) -> list[type[Component]]:
        """All that the lists may be made from."""
        lead = model_class(settings.lists.model)
        return [Histories, lead, Feltpn, InfluenceSets, FriendsTaste, Popularity]

    @property
    def names(self) -> list[str]:
        return [source.model.name for source in self.sources]

    def serve(self, histories: Histories, excluded: Exclusions, k: int) -> Served:
        """A list of k for each of the histories, unless too few artists are permitted."""
        listens = row_counts(histories.likes) > 0
        audiences = {"everyone": np.ones_like(listens), "listeners": listens, "newcomers": ~listens}
        counts = np.zeros(len(histories), np.int64)
        parts, places = [], [np.zeros(0, np.int32)]
        for place, source in enumerate(self.sources):
            short = np.flatnonzero((counts < k) & audiences[source.serves])
            if len(short):
                top = (
                    source.model.score(histories[short])
                    .top(excluded[short], k)
                    ._replace(rows=short)
                )
                top = top.keep(top.ranks() <= k - counts[top.owners()])
                counts[short] += top.counts
                excluded = excluded.also(top.matrix(excluded.shape))
                parts.append(top)
                places.append(np.full(len(top.columns), place, np.int32))
        found = RankedLists.join(parts)
        order = np.argsort(found.owners(), kind="stable")
        lists = RankedLists(histories.rows, counts, found.columns[order], found.scores[order])
        because = np.full(len(order), -1, np.int32)
        if self.support:
            because = self.support.strongest(histories.likes, lists.block(excluded.shape[1]))
        return Served(lists, np.concatenate(places)[order], because)


@dataclass(frozen=True)
class Server:
    """Served lists for the rows of some histories, as a `Ranker` or block by block."""

    lists: ServedLists
    histories: Histories

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        return self.lists.serve(self.histories[rows], excluded, k).lists._replace(rows=rows)

    def blocks(self, excluded: Exclusions, k: int, engine: Engine) -> Iterator[Served]:
        rows = np.arange(len(self.histories), dtype=np.int32)
        return engine.map(partial(self._block, excluded, k), row_blocks(rows, max(k, 1024)))

    def _block(self, excluded: Exclusions, k: int, rows: Array) -> Served:
        return self.lists.serve(self.histories[rows], excluded[rows], k)
