"""The blend's signals, which turn histories into candidates and their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, ones, per_entry, row_counts, row_of_entries, values_at
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model
from recsys.models.taste import Taste
from recsys.ranking.candidates import merge
from recsys.ranking.features import mainstream, score_features, stacked
from recsys.registry import installed_models, model_class


def signal_classes(settings: Settings) -> list[type[Model]]:
    """Those of `lists.signals`, or else the usual ones and all that are installed."""
    if settings.lists.signals:
        return [model_class(name) for name in dict.fromkeys(settings.lists.signals)]
    return [kind for kind in map(model_class, [*ORDER, *installed_models()]) if kind.in_blend]


ORDER = [
    "ease",
    "svd",
    "item_knn",
    "rp3beta",
    "feltpn",
    "friend_likes",
    "friend_svd",
    "circle",
    "popular",
    "user_regression",
]


@dataclass(frozen=True)
class Signals:
    """Fitted signals, which turn histories into candidates and their features."""

    models: tuple[Model, ...]
    candidates: tuple[int, ...]
    """How many each model proposes."""
    fans: Array
    devotion: Array
    fans_mainstream: Array

    @staticmethod
    def fit(fitter: Fitter, kinds: Sequence[type[Model]]) -> "Signals":
        taste = fitter.fit(Taste)
        likes, fans = taste.likes, taste.fans
        return Signals(
            tuple(fitter.engine.local().map(fitter.fit, kinds)),
            tuple(kind.own_settings(fitter.settings).candidates for kind in kinds),
            fans,
            likes.T @ np.ones(likes.shape[0], np.float32) / fans,
            ones(likes).T @ mainstream(likes, fans).astype(np.float32) / fans,
        )

    @property
    def owners(self) -> list[str]:
        """For each feature, the signal or the fact that it comes from."""
        twice = [model.name for model in self.models for _ in 2 * model.features]
        return [
            *twice,
            "user's artists",
            "user's friends",
            "user's mainstream taste",
            "fans' devotion",
            "fans' mainstream taste",
        ]

    def describe(
        self, histories: Histories, excluded: Exclusions, also: Matrix | None = None
    ) -> tuple[Matrix, Array]:
        scores = [model.score(histories) for model in self.models]
        lists = [
            top
            for each, k in zip(scores, self.candidates, strict=True)
            if k
            for top in each.propose(excluded, k)
        ]
        candidates, proposed = merge(lists, excluded.shape), None
        if also is not None:
            usual, candidates = (
                candidates,
                merge([*lists, RankedLists.of_matrix(also)], excluded.shape),
            )
            proposed = values_at(usual, row_of_entries(candidates), candidates.indices)
        features = score_features(
            candidates, (v for each in scores for v in each.at(candidates)), proposed
        )
        likes = histories.likes
        for fact in row_counts(likes), row_counts(histories.friends), mainstream(likes, self.fans):
            features.append(per_entry(candidates, fact))
        features += [fact[candidates.indices] for fact in (self.devotion, self.fans_mainstream)]
        return candidates, stacked(features)
