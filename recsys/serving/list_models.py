"""The models that fill a user's list: one leads, and the others fill what it leaves short."""

from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from recsys.config.settings import Settings
from recsys.data.sparse import Array, row_counts
from recsys.models.artist_vectors import ArtistVectors
from recsys.models.component import Component, Fitter
from recsys.models.feltpn import Feltpn
from recsys.models.friends_taste import FriendsTaste
from recsys.models.group_charts import GroupCharts
from recsys.models.histories import Histories
from recsys.models.influence_sets import InfluenceSets
from recsys.models.model import Model, ModelRanker
from recsys.models.popularity import Popularity
from recsys.models.ranker import Ranker
from recsys.models.rp3beta import Rp3Beta
from recsys.models.tags import Tags
from recsys.models.trending import Trending
from recsys.ranking.blend import Blend
from recsys.registry import model_class

Found = TypeVar("Found", bound=Model)

OTHER_SOURCES = "similar", "rediscover", "catalogue", "promoted"
"""What places the rows that none of these models does: some kinds of shelf, and promotions."""

Filler = tuple[int, Ranker, Array]
"""A source's place in `ListModels.names`, its ranker, and the rows that it serves."""


@dataclass(frozen=True)
class ListSource:
    model: Model
    serves: Literal["everyone", "listeners", "newcomers"] = "everyone"
    """A newcomer is someone who likes no artist yet."""

    @property
    def gives_log_odds(self) -> bool:
        """Else its scores are positive, and in rough proportion to the odds."""
        return isinstance(self.model, Blend)


@dataclass(frozen=True)
class ListModels:
    sources: tuple[ListSource, ...]
    """Each fills what those before it left unfilled."""
    vectors: ArtistVectors | None = None
    """For calibrating the blend's lists, and for giving reasons."""

    @staticmethod
    def led_by(lead: Model | None, fitter: Fitter, trending: bool = False) -> "ListModels":
        """With no `lead`, only friends' tastes and the charts. `trending` adds that chart."""
        sources = []
        if isinstance(lead, Blend):  # which has fewer candidates than a very long list needs
            sources = [
                ListSource(lead, "listeners"),
                ListSource(fitter.fit(Feltpn)),
                ListSource(fitter.fit(Rp3Beta)),
            ]
        elif lead:
            sources = [ListSource(lead)]
        if lead and lead.personal and not isinstance(lead, Blend | InfluenceSets):
            sources.append(ListSource(fitter.fit(InfluenceSets)))
        if lead and lead.personal and Tags.suits(fitter.data) and not isinstance(lead, Tags):
            sources.append(ListSource(fitter.fit(Tags), "listeners"))
        if not lead or lead.personal:
            sources.append(ListSource(fitter.fit(FriendsTaste), "newcomers"))
            if GroupCharts.suits(fitter.data):
                overall = (
                    fitter.fit(Trending).chart if trending else fitter.fit(Popularity).listeners
                )
                sources.append(ListSource(GroupCharts.leaning_on(overall, fitter), "newcomers"))
            sources += [ListSource(fitter.fit(Trending))] if trending else []
        if not isinstance(lead, Popularity):
            sources.append(ListSource(fitter.fit(Popularity)))
        return ListModels(tuple(sources))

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
            GroupCharts,
            Trending,
            Popularity,
            ArtistVectors,
        ]

    @property
    def names(self) -> list[str]:
        """The values of the column `source`."""
        return [*(source.model.name for source in self.sources), *OTHER_SOURCES]

    def place_of(self, other_source: str) -> int:
        return len(self.sources) + OTHER_SOURCES.index(other_source)

    def model_of(self, kind: type[Found]) -> Found | None:
        """The source or the signal of this type, if there is one."""
        models = [*self.leading, *(source.model for source in self.sources)]
        return next((model for model in models if isinstance(model, kind)), None)

    @property
    def leading(self) -> list[Model]:
        """The leading model, or its signals if it is the blend."""
        lead = self.sources[0].model
        return list(lead.signals.models) if isinstance(lead, Blend) else [lead]

    @property
    def calibrates(self) -> bool:
        """Whether each of a user's tastes is owed a part of their list."""
        return isinstance(self.sources[0].model, Blend) and self.vectors is not None

    def rankers(self, histories: Histories) -> list[Filler]:
        """For each source in order: its place, its ranker, and the rows that it serves."""
        listens = row_counts(histories.likes) > 0
        audiences = {"everyone": np.ones_like(listens), "listeners": listens, "newcomers": ~listens}
        return [
            (place, ModelRanker(source.model, histories), np.flatnonzero(audiences[source.serves]))
            for place, source in enumerate(self.sources)
        ]
