"""The home pages of a batch of users, while the steps of serving make them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.promotions import Promotions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.models.histories import Histories
from recsys.serving.adjustments import AdjustedRanker, Adjustment
from recsys.serving.list_models import Filler, ListModels


class Placed(NamedTuple):
    lists: RankedLists = RankedLists.join([])
    """One for each user."""
    sources: Array = np.zeros(0, np.int32)
    """For each listed artist, the place in `ListModels.names` of what listed it."""


class Shelved(NamedTuple):
    lists: RankedLists
    """For each user in turn, a list for each shelf."""
    shelves: Array
    """For each listed artist, the place of its shelf."""
    seeds: Array
    """For each, the artist that its shelf is built on, or −1."""
    sources: Array


@dataclass
class Pages:
    """Each step reads the fields that the earlier steps have filled."""

    models: ListModels
    histories: Histories
    blocked: Exclusions
    """What the rules keep from each user."""
    excluded: Exclusions
    """`blocked`, and what each user has already heard, rated, followed or liked."""
    adjustments: Mapping[str, Adjustment] = field(default_factory=dict)
    """By the name that an explanation gives each."""
    promotions: Promotions | None = None
    candidates: RankedLists = field(default_factory=lambda: RankedLists.join([]))
    """The leading model's."""
    unpromoted: Placed = field(default_factory=Placed)
    """The main lists before any promotion. Shelves start from these."""
    main: Placed = field(default_factory=Placed)
    because: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    """For each artist of the main lists, the user's own that it is listed for, or −1."""
    shelves: Shelved | None = None

    def rankers(self) -> list[Filler]:
        """`ListModels.rankers`, with the adjustments."""
        sources = self.models.sources
        return [
            (place, AdjustedRanker(ranker, self.adjustments, sources[place].gives_log_odds), rows)
            for place, ranker, rows in self.models.rankers(self.histories)
        ]
