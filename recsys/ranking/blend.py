"""The blend: candidates from many signals, ranked by what is learned from the data in hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, from_pairs, row_of_entries, values_at, with_values
from recsys.data.splitters import TooLittleData
from recsys.kernels.engine import row_pieces
from recsys.kernels.product import top_entries
from recsys.models.clock import Clock
from recsys.models.component import Component, Fitter
from recsys.models.feltpn import Feltpn
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores
from recsys.models.tag_profiles import TagProfiles
from recsys.ranking.features import ENTRIES_PER_USER
from recsys.ranking.reranker import Reranker
from recsys.ranking.signals import Signals, signal_classes
from recsys.ranking.training import train
from recsys.registry import model_class

NOVELTY_WEIGHT = 0.75
"""At novelty 1, an artist with e times the listeners needs this much more log-odds."""


@dataclass(frozen=True)
class Blend(Model):
    """Candidates from the other models, in an order that is learned from held-out listens."""

    signals: Signals
    reranker: Reranker
    discount: float
    """What a score loses for each factor of e in the artist's number of fans."""

    name = "blend"
    inputs = ("listens", "ratings", "times", "trust", "blocked_artists", "groups")
    reads = ("lists.signals", "lists.novelty", "lists.seed")
    in_blend = False

    @classmethod
    def fit(cls, data: Dataset, settings: ModelSettings, fitter: Fitter) -> Self:
        """Raises `TooLittleData` if there is too little to learn from."""
        training = train(fitter)
        return cls.of(
            Signals.fit(training.fitter, training.kinds), training.learned.reranker, fitter.settings
        )

    @classmethod
    def of(cls, signals: Signals, reranker: Reranker, settings: Settings) -> Self:
        return cls(signals, reranker, settings.lists.novelty * NOVELTY_WEIGHT)

    @classmethod
    def own_needs(cls, settings: Settings) -> Sequence[type[Component]]:
        return [Histories, Clock, TagProfiles, *signal_classes(settings)]

    def score(self, histories: Histories) -> Scores:
        return BlendScores(self, histories)

    def penalties(self, artists: Array) -> Array:
        return self.discount * np.log(self.signals.fans[artists])

    def effects(self, person: Histories, excluded: Exclusions, artist: int) -> dict[str, float]:
        """For one person, what each signal and each other feature adds to the artist's score."""
        wanted = from_pairs(np.zeros(1), np.array([artist]), excluded.shape)
        candidates, features = self.signals.describe(person, excluded, also=wanted)
        shares = self.reranker.shares(features[:, candidates.indices == artist][:, 0])
        effects = {"novelty": -float(self.penalties(wanted.indices)[0])}
        for name, share in zip(
            [*(owner for owner, _ in self.signals.features), "starting point"], shares, strict=True
        ):
            effects[name] = effects.get(name, 0) + float(share)
        return effects


@dataclass(frozen=True)
class BlendScores(Scores):
    blend: Blend
    histories: Histories

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        pieces = row_pieces(len(self.histories), ENTRIES_PER_USER)
        return RankedLists.join(
            top_entries(self._scored(rows, excluded[rows]), k)._replace(rows=rows)
            for rows in pieces
        )

    def at(self, wanted: Matrix) -> Sequence[Array]:
        scores = self._scored(
            np.arange(len(self.histories)), Exclusions(self.histories.likes), wanted
        )
        return [values_at(scores, row_of_entries(wanted), wanted.indices)]

    def _scored(self, rows: Array, excluded: Exclusions, also: Matrix | None = None) -> Matrix:
        blend = self.blend
        candidates, features = blend.signals.describe(self.histories[rows], excluded, also)
        scores = blend.reranker.score(features)
        if blend.discount:
            scores -= blend.penalties(candidates.indices)
        return with_values(candidates, scores)


def fit_or_stand_in(fitter: Fitter, name: str) -> Model:
    """The model of that name, or FELTPN if there is too little data for it to learn from."""
    try:
        return fitter.fit(model_class(name))
    except TooLittleData:
        return fitter.fit(Feltpn)
