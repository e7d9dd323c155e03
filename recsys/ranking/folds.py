"""The splits that a run learns from and measures itself on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.metrics import ndcg
from recsys.data.sparse import Array, Matrix, ones, only_columns, row_counts
from recsys.data.splitters import sample_users, share_of_rows, split_by_user
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.ranker import Ranker, rank_all
from recsys.models.taste import Taste

LISTS_WANTED = 7500
"""Hold-outs are repeated, up to `MOST_FOLDS` times, until there are about this many lists."""
MOST_FOLDS = 8
HELD_SHARE, VALIDATION_SHARE = 0.12, 0.2
THINNED_SHARE, THINNED_TO = 0.06, 5
"""Some users keep only a few likes, which shows the learner what serves a newcomer."""


@dataclass(frozen=True)
class Fold:
    fitter: Fitter
    """On the data without the held-out rows."""
    held: Matrix
    training_users: Array
    validation_users: Array

    @cached_property
    def excluded(self) -> Exclusions:
        return self.fitter.data.exclusions()

    def ndcg(self, ranker: Ranker, users: Array, length: int) -> Array:
        top = rank_all(ranker, users, self.excluded, length, self.fitter.engine.local())
        return ndcg(top, self.held, length)


def make_folds(fitter: Fitter, random: np.random.Generator, learning: bool = True) -> list[Fold]:
    """Without `learning`, one fold in which every user validates."""
    fitter.fit(Histories)  # so that the folds share the network and the inferred friends
    data = fitter.data
    liked = ones(only_columns(fitter.fit(Taste).likes, ~data.rules.blocked_artists))
    users = sample_users(liked, LISTS_WANTED, random)
    validates = random.random(len(users)) < (VALIDATION_SHARE if learning else 1)
    folds = []
    for _ in range(min(MOST_FOLDS if learning else 1, round(LISTS_WANTED / max(len(users), 1)))):
        some = share_of_rows(liked, HELD_SHARE)[users]
        thinned = ~validates & (random.random(len(users)) < THINNED_SHARE)
        nearly_all = row_counts(liked)[users] - random.integers(1, THINNED_TO + 1, len(users))
        amounts = np.zeros(data.users, np.int64)
        amounts[users] = np.where(thinned, np.maximum(some, nearly_all), some)
        split = split_by_user(data, liked, amounts, random)
        folds.append(Fold(fitter.on(split.train), split.held, users[~validates], users[validates]))
    return folds
