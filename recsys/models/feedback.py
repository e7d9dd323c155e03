"""A signal from what users said of artists, by which the blend learns what each kind is worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.feedback import DISLIKE, FOLLOW, LIKE, SKIPS, STATE
from recsys.data.sparse import (
    Matrix,
    empty,
    row_counts,
    row_of_entries,
    union,
    values_at,
    with_values,
)
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.rp3beta import Rp3Beta
from recsys.models.scores import Scores, WeightedProductScores

FEWEST_USERS = 100
"""With fewer users who gave feedback, the defaults of `data/feedback.py` stand alone."""
SKIPS_DOUBTED = 3
"""So many plays are added to an artist's, so that a skip or two say little."""


@dataclass(frozen=True)
class Feedback(Model):
    """Artists linked to those that the user follows or likes; the blend also sees the disliked."""

    walk: Rp3Beta

    name = "feedback"
    inputs = ("feedback",)
    needs = (Rp3Beta,)
    through = "artist"

    class Settings(ModelSettings):
        candidates: Count = 10

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        given = [data.matrices[name] for name in (STATE, SKIPS) if name in data.matrices]
        return bool(given and np.count_nonzero(row_counts(union(*given))) >= FEWEST_USERS)

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        return cls(fitter.fit(Rp3Beta))

    @property
    def features(self) -> Sequence[str]:
        return "followed or liked", "followed", "skipped", "disliked"

    def score(self, histories: Histories) -> Scores:
        states, skipped = histories.matrix(STATE), skip_shares(histories)
        given = union(states, skipped)
        where = row_of_entries(given), given.indices
        # A follow or a like that a split has held out is no longer among the likes.
        state, kept = values_at(states, *where), values_at(histories.likes, *where) > 0
        kinds = kept & (state >= LIKE), kept & (state == FOLLOW), values_at(skipped, *where)
        weights = np.array([*kinds, state == DISLIKE], np.float32).reshape(4, given.nnz)
        return WeightedProductScores(with_values(given, weights[0]), self.walk.links, weights)


def skip_shares(histories: Histories) -> Matrix:
    """For each skipped artist, how far the user avoids it: from near 0 to near 1."""
    skips = histories.matrix(SKIPS)
    if not skips.nnz:
        return empty(*skips.shape)
    plays = values_at(
        histories.listening.listens[histories.rows], row_of_entries(skips), skips.indices
    )
    return with_values(skips, skips.data / (skips.data + plays + SKIPS_DOUBTED))
