"""Content-based scores from tags, which also reach the artists that nobody has heard.

With `X` the artists' tag weights, a row `r` of likes is regressed on the tags, and scores
`r X (XᵀX + λI)⁻¹ Xᵀ`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
from pydantic import Field

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, column_counts, gather, row_counts, unit_rows
from recsys.kernels.factors import dots_with_rows, multiply, sparse_dots
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import DenseScores, Scores
from recsys.models.tag_profiles import TagProfiles
from recsys.models.taste import Taste

SEARCH_WORK, FEWEST_SEARCHED, MOST_SEARCHED = 1e8, 1000, 20_000
"""Candidates are sought among as many artists as keep users × artists within the work."""


@dataclass(frozen=True)
class Tags(Model):
    """Artists whose tags are like those of the user's own, even if nobody has heard them yet."""

    profiles: TagProfiles
    inverse: Array
    """`(XᵀX + λI)⁻¹`."""
    side_features: Array
    """For each artist: whether it is unheard, its tags, their weight, and the fans they predict."""
    order: Array
    """The tagged artists as they are searched: the unheard, newest first, and then by fans."""
    searched: int

    name = "tags"
    inputs = ("listens", "ratings", "debuts")
    needs = (Taste, TagProfiles)
    through = "tag"

    class Settings(ModelSettings):
        candidates: Count = 25
        ridge: float = Field(30, gt=0, description="Penalty of the regression on the tags.")

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.tags is not None

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        profiles, fans = fitter.fit(TagProfiles), fitter.fit(Taste).listeners
        vectors = profiles.weights
        gram = (vectors.T @ vectors).toarray() + settings.ridge * np.eye(
            vectors.shape[1], dtype=np.float32
        )
        inverse = np.ascontiguousarray(scipy.linalg.inv(gram, assume_a="pos"), np.float32)
        expected = vectors @ (inverse @ (vectors.T @ np.log1p(fans)))
        heard = column_counts(data.seen) > 0
        side_features = np.array(
            [~heard, row_counts(vectors), profiles.totals, expected], np.float32
        )
        debuts = np.zeros(data.artists) if data.debuts is None else np.nan_to_num(data.debuts)
        order = np.lexsort((-expected, -np.where(heard, fans, debuts), heard)).astype(np.int32)
        size = int(np.clip(SEARCH_WORK / max(data.users, 1), FEWEST_SEARCHED, MOST_SEARCHED))
        return cls(profiles, inverse, side_features, order[row_counts(vectors)[order] > 0], size)

    @property
    def features(self) -> Sequence[str]:
        return "regression", "cosine", "unheard", "tags", "weight", "expected fans"

    def score(self, histories: Histories) -> Scores:
        likes, profiles = histories.likes, self.profiles
        weights = multiply((likes @ profiles.weights).sorted_indices(), self.inverse)
        return TagScores(self, weights, unit_rows(likes @ profiles.vectors).toarray())


@dataclass(frozen=True)
class TagScores(Scores):
    model: Tags
    weights: Array
    """People × tags: the regression's."""
    directions: Array
    """The sum of each person's artists' TF-IDF vectors, at a length of 1."""

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        artists = excluded.unblocked(self.model.order, self.model.searched)
        scores = dots_with_rows(self.weights, self.model.profiles.weights[artists])
        return DenseScores(scores, artists).top(excluded, k)

    def at(self, wanted: Matrix) -> Sequence[Array]:
        profiles = self.model.profiles
        own = (
            sparse_dots(self.weights, profiles.weights, wanted),
            sparse_dots(self.directions, profiles.vectors, wanted),
        )
        return [*own, *(gather(feature, wanted.indices) for feature in self.model.side_features)]

    def terms(self, column: int) -> tuple[Array, Array]:
        tags = self.model.profiles.weights[[column]]
        return tags.indices, tags.data * self.weights[0, tags.indices]
