"""The blend's signals, which turn histories into candidates and their features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    gather,
    ones,
    per_entry,
    row_counts,
    row_of_entries,
    values_at,
)
from recsys.kernels.merging import merge
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model
from recsys.models.scores import ProductScores, Scores
from recsys.models.taste import Taste
from recsys.ranking.features import feature_table, mainstream
from recsys.registry import model_class, model_names


def signal_classes(settings: Settings) -> list[type[Model]]:
    """Those of `lists.signals`, or else the usual ones and all that are installed."""
    if settings.lists.signals:
        return [model_class(name) for name in dict.fromkeys(settings.lists.signals)]
    return [kind for kind in map(model_class, model_names()) if kind.in_blend]


MANY_USERS, FEW_LIKES = 20_000, 15
"""Friends add little to a long history, so a large service reads them only for the short ones."""
MANY_LIKES = 1_000_000
"""With more, each signal keeps every core busy, and fitting one at a time saves memory."""
NARROW = 3000
"""Where a filter leaves at most this many artists, as on a shelf, the dense signals search them
directly, and the sparse products would find mostly what is excluded."""
USER_FEATURES = "user's artists", "user's friends", "user's mainstream taste"
TIME_FEATURES = "user's idle time", "user's idle days"
ARTIST_FEATURES = "fans", "fans' devotion", "fans' mainstream taste", "fans' artists"


@dataclass(frozen=True)
class Signals:
    models: tuple[Model, ...]
    candidates: tuple[int, ...]
    """How many each model proposes."""
    artist_features: Array
    """A row for each of `ARTIST_FEATURES`."""
    clock: Clock | None
    friends_below: int | None

    @staticmethod
    def fit(fitter: Fitter, kinds: Sequence[type[Model]]) -> "Signals":
        taste = fitter.fit(Taste)
        likes, fans = taste.likes, taste.fans
        of_fans = np.column_stack([mainstream(likes, fans), np.log1p(row_counts(likes))])
        sums = [
            likes.T @ np.ones(likes.shape[0], np.float32),
            *(ones(likes).T @ (of_fans * taste.weights[:, None]).astype(np.float32)).T,
        ]
        each_of: Any = map if likes.nnz > MANY_LIKES else fitter.engine.local().map
        return Signals(
            tuple(each_of(fitter.fit, kinds)),
            tuple(kind.own_settings(fitter.settings).candidates for kind in kinds),
            np.array([fans, *(each / fans for each in sums)], np.float32),
            fitter.fit(Clock) if fitter.data.timed else None,
            FEW_LIKES if fitter.data.users > MANY_USERS else None,
        )

    @property
    def fans(self) -> Array:
        return self.artist_features[0]

    @property
    def features(self) -> list[tuple[str, str]]:
        """For each feature in order, the signal or side feature behind it, and its name."""
        own, shared = (
            [
                (model.name, name)
                for model in self.models
                if model.personal == personal
                for name in model.features
            ]
            for personal in (True, False)
        )
        side_features = [*USER_FEATURES, *(TIME_FEATURES if self.clock else ()), *ARTIST_FEATURES]
        return [
            *own,
            *((signal, f"{name} / best") for signal, name in own),
            *shared,
            *((name, name) for name in side_features),
        ]

    def view(self, histories: Histories) -> Histories:
        """The histories as the signals are shown them."""
        if self.friends_below is None:
            return histories
        return replace(histories, friends_below=self.friends_below)

    def describe(
        self, histories: Histories, excluded: Exclusions, also: Matrix | None = None
    ) -> tuple[Matrix, Array]:
        """The candidates that the signals propose and those of `also`, and their features."""
        histories = self.view(histories)
        scores = [model.score(histories) for model in self.models]
        lists = self._propose(scores, excluded)
        candidates, proposed = merge(lists, excluded.shape), None
        if also is not None:
            usual, candidates = (
                candidates,
                merge([*lists, RankedLists.of_matrix(also)], excluded.shape),
            )
            proposed = values_at(usual, row_of_entries(candidates), candidates.indices) != 0
        own: list[Array] = []
        side_features: list[Array] = []
        for model, each in zip(self.models, scores, strict=True):
            (own if model.personal else side_features).extend(each.at(candidates))
        side_features += [
            per_entry(candidates, feature.astype(np.float32))
            for feature in self._user_features(histories)
        ]
        side_features += [gather(feature, candidates.indices) for feature in self.artist_features]
        return candidates, feature_table(candidates, own, side_features, proposed)

    def _propose(self, scores: Sequence[Scores], excluded: Exclusions) -> list[RankedLists]:
        artists = excluded.shape[1]
        blocked = 0 if excluded.blocked is None else np.count_nonzero(excluded.blocked)
        narrow = artists - blocked <= min(NARROW, artists / 2)
        lists = []
        for each, k in zip(scores, self.candidates, strict=True):
            if k and not narrow:
                lists += each.propose(excluded, k)
            elif k and not isinstance(each, ProductScores):
                lists.append(each.top(excluded, k))
        return lists

    def _user_features(self, histories: Histories) -> list[Array]:
        likes = histories.likes
        side_features = [
            row_counts(likes),
            row_counts(histories.friends),
            mainstream(likes, self.fans),
        ]
        if self.clock:
            last = np.zeros(len(histories), np.uint32)
            np.maximum.at(last, row_of_entries(likes), histories.times)
            side_features += [self.clock.age(last), self.clock.days(last)]
        return side_features
