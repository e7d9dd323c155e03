"""The list that each user is shown: the leading model's, filled up from the others."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, row_counts, with_values
from recsys.kernels.tastes import closest_likes
from recsys.models.artist_vectors import ArtistVectors
from recsys.models.component import Component, Fitter
from recsys.models.feltpn import Feltpn
from recsys.models.friends_taste import FriendsTaste
from recsys.models.histories import Histories
from recsys.models.influence_sets import InfluenceSets
from recsys.models.model import Model, ModelRanker
from recsys.models.popularity import Popularity
from recsys.models.ranker import Filling, Ranker
from recsys.models.rp3beta import Rp3Beta
from recsys.models.tags import Tags
from recsys.models.trending import Trending
from recsys.ranking.blend import Blend
from recsys.ranking.calibration import ALIKE, Calibrated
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


@dataclass(frozen=True)
class ServedLists:
    sources: tuple[Source, ...]
    """Each fills what those before it left unfilled."""
    vectors: ArtistVectors | None = None
    """For calibrating the blend's lists, and for giving reasons."""

    @staticmethod
    def led_by(lead: Model | None, fitter: Fitter, trending: bool = False) -> "ServedLists":
        """With no `lead`, only friends' tastes and the charts. `trending` adds that chart."""
        sources = []
        if isinstance(lead, Blend):  # which has fewer candidates than a very long list needs
            sources = [
                Source(lead, "listeners"),
                Source(fitter.fit(Feltpn)),
                Source(fitter.fit(Rp3Beta)),
            ]
        elif lead:
            sources = [Source(lead)]
        if lead and lead.personal and not isinstance(lead, Blend | InfluenceSets):
            sources.append(Source(fitter.fit(InfluenceSets)))
        if lead and lead.personal and Tags.suits(fitter.data) and not isinstance(lead, Tags):
            sources.append(Source(fitter.fit(Tags), "listeners"))
        if not lead or lead.personal:
            sources.append(Source(fitter.fit(FriendsTaste), "newcomers"))
            sources += [Source(fitter.fit(Trending))] if trending else []
        if not isinstance(lead, Popularity):
            sources.append(Source(fitter.fit(Popularity)))
        return ServedLists(tuple(sources))

    @staticmethod
    def components(settings: Settings) -> list[type[Component]]:
        """All that the lists may be made from."""
        lead = model_class(settings.lists.model)
        return [
            Histories,
            lead,
            Feltpn,
            Rp3Beta,
            InfluenceSets,
            FriendsTaste,
            Tags,
            Trending,
            Popularity,
            ArtistVectors,
        ]

    @property
    def names(self) -> list[str]:
        return [source.model.name for source in self.sources]

    @property
    def leading(self) -> list[Model]:
        """The leading model, or its signals if it is the blend."""
        lead = self.sources[0].model
        return list(lead.signals.models) if isinstance(lead, Blend) else [lead]

    def rankers(self, histories: Histories) -> list[tuple[int, Ranker, Array]]:
        """For each source in order: its place, its ranker, and the rows that it serves."""
        listens = row_counts(histories.likes) > 0
        audiences = {"everyone": np.ones_like(listens), "listeners": listens, "newcomers": ~listens}
        found = []
        for place, source in enumerate(self.sources):
            ranker: Ranker = ModelRanker(source.model, histories)
            if isinstance(source.model, Blend) and self.vectors:
                ranker = Calibrated(ranker, histories, self.vectors)
            found.append((place, ranker, np.flatnonzero(audiences[source.serves])))
        return found

    def serve(self, histories: Histories, excluded: Exclusions, k: int) -> Served:
        """A list of k for each of the histories, unless too few artists can be offered."""
        filling = Filling(excluded.shape, k)
        for source, ranker, rows in self.rankers(histories):
            filling.add(ranker, rows, excluded, source)
        lists, sources = filling.lists()
        return Served(lists._replace(rows=histories.rows), sources)

    def reasons(self, histories: Histories, blocks: Exclusions, lists: RankedLists) -> Array:
        """For each listed artist, the user's own that is most like it, or −1 if none is alike."""
        if not self.vectors:
            return np.full(len(lists.columns), -1, np.int32)
        likes, vectors = blocks.permitted(histories.likes), self.vectors
        weights = with_values(likes, likes.data**0.25 * vectors.support[likes.indices])
        return closest_likes(vectors.vectors, weights, lists.block(likes.shape[1]), ALIKE)


@dataclass(frozen=True)
class Server:
    """Served lists for the rows of some histories, as a `Ranker`."""

    lists: ServedLists
    histories: Histories

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        return self.lists.serve(self.histories[rows], excluded, k).lists._replace(rows=rows)
