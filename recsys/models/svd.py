"""A truncated SVD of the normalised likes, as in GF-CF (Shen et al., 2021), over every artist.

With `N = Du^-½ R Di^-½` and `V` its leading right singular vectors, a row `r` of likes scores
`r Di^-½ V Vᵀ Di^½`. Each of several ranks is a feature, so the blend learns how many factors help.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    gather,
    per_entry,
    row_sums,
    scale_columns,
    with_values,
)
from recsys.kernels.dense import top_dense
from recsys.kernels.factors import exact_dots, multiply, partial_dots, quantised
from recsys.kernels.subspace import singular_vectors
from recsys.models.component import Fitter
from recsys.models.histories import HALF_LIVES, Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores
from recsys.models.taste import Taste

RANKS = (3, 8, 16, 32, 64, 128, 256, 512, 1024)
ARTIST_PRIOR, USER_PRIOR = 25, 20
"""Likes added to each degree. Without them, the first factors of sparse data would describe stray
pairs of users, and not communities."""
FIRST_RANK, HIGHEST_RANK, RANK_WORK = 64, 512, 2.5e9
"""The rank is raised for as long as that helps, and likes × rank stays within `RANK_WORK`."""
SEARCH_WORK, FEWEST_SEARCHED, MOST_SEARCHED = 2e10, 1000, 4000
"""Candidates are sought among the artists with the longest vectors, within this many products."""
SELECTION_WORK = 200
"""Choosing among the scores costs as much, for each, as this many products."""


@dataclass(frozen=True)
class Svd(Model):
    """Artists that lie in the same direction as the user's own, in a space of latent tastes."""

    vectors: Array
    """Artists × factors: the rows of `V`, as int8."""
    into: Array
    """For each artist, the scale of its vector in `Di^-½ V`."""
    out_of: Array
    """The same in `Di^½ V`."""
    lengths: Array
    """Of each row of `Di^½ V`."""
    strengths: Array
    """The singular values, over the largest."""
    by_length: Array
    """The artists that have a vector, the longest first."""
    searched: int
    """Candidates are sought among this many of those that are not blocked."""
    timed: bool

    name = "svd"
    inputs = ("times",)
    reads = ("lists.seed",)
    needs = (Taste,)
    through = "artist"

    class Settings(ModelSettings):
        candidates: Count = 25
        factors: int = Field(0, ge=0, le=1024, description="The highest rank; 0: learn it.")

    @classmethod
    def tune(cls, fitter: Fitter, objective: Callable[[Model], float]) -> Mapping[str, Any]:
        if cls.own_settings(fitter.settings).factors:
            return {}
        rank, highest = (
            FIRST_RANK,
            min(HIGHEST_RANK, RANK_WORK / max(fitter.fit(Taste).likes.nnz, 1)),
        )
        while 2 * rank <= highest:
            # The blend gains from somewhat more factors than are best alone.
            model = (
                fitter.fit(cls)
                if rank == FIRST_RANK
                else cls.fitter_with(fitter, {"factors": rank}).fit(cls)
            )
            if objective(model) <= 1.01 * objective(model.truncated(rank // 2)):
                break
            rank *= 4 if 4 * rank <= highest else 2
        return {"factors": rank} if rank > FIRST_RANK else {}

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        likes = fitter.fit(Taste).likes
        weights = (likes.T @ np.ones(data.users, np.float32) + ARTIST_PRIOR) ** -0.5
        matrix = scale_columns(likes, weights)
        matrix.data *= per_entry(
            likes, (row_sums(likes, likes.data, np.float32) + USER_PRIOR) ** -0.5
        )
        seeds = data.user_seeds(fitter.settings.lists.seed)
        factors, strengths = singular_vectors(
            matrix, settings.factors or FIRST_RANK, seeds, fitter.engine
        )
        vectors, scales = quantised(factors)
        work = max(data.users, 1) * (len(strengths) + SELECTION_WORK)
        size = int(np.clip(SEARCH_WORK / work, FEWEST_SEARCHED, MOST_SEARCHED))
        lengths = _lengths(factors) / weights
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].astype(np.int32)
        return cls(
            vectors, scales * weights, scales / weights, lengths, strengths, order, size, data.timed
        )

    def truncated(self, rank: int) -> Self:
        vectors = np.ascontiguousarray(self.vectors[:, :rank])
        return replace(self, vectors=vectors, strengths=self.strengths[:rank])

    @property
    def ranks(self) -> list[int]:
        """Falling, so that the model ranks by all of its factors."""
        highest = self.vectors.shape[1]
        return [highest, *(rank for rank in reversed(RANKS) if rank < highest)]

    @property
    def features(self) -> Sequence[str]:
        recent = [f"last {each}" for each in HALF_LIVES if self.timed]
        return [*(f"rank {rank}" for rank in self.ranks), "cosine", "two steps", *recent]

    def score(self, histories: Histories) -> Scores:
        likes = histories.likes
        recent = [with_values(likes, each) for each in (histories.recency if self.timed else ())]
        return SvdScores(self, self.embed(likes), likes, recent)

    def embed(self, likes: Matrix) -> Array:
        return multiply(likes, self.vectors, self.into)


@dataclass(frozen=True)
class FactorScores(Scores):
    """The dot products of the artists' vectors with a vector for each person."""

    svd: Svd
    embedded: Array

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        return self._search(self.embedded.shape[1], excluded, k)

    def at(self, wanted: Matrix) -> Sequence[Array]:
        return list(self._dots(self.embedded, wanted, self.embedded.shape[1:]))

    def _dots(self, embedded: Array, wanted: Matrix, ranks: Sequence[int]) -> Array:
        people, scales = quantised(embedded)
        return partial_dots(people, self.svd.vectors, wanted, ranks, (scales, self.svd.out_of))

    def _search(self, rank: int, excluded: Exclusions, k: int) -> RankedLists:
        svd, (people, scales) = self.svd, quantised(self.embedded)
        rows = np.flatnonzero(scales).astype(np.int32)
        artists = excluded.unblocked(svd.by_length, svd.searched)
        dots = exact_dots(people[rows, :rank], svd.vectors[artists, :rank])
        top = top_dense(dots, artists, excluded[rows], k, svd.out_of[artists])
        top = top.keep(top.scores > 0)._replace(rows=rows)
        top = top._replace(scores=top.scores * scales[top.owners()])
        return RankedLists.of_matrix(top.matrix(excluded.shape))


@dataclass(frozen=True)
class SvdScores(FactorScores):
    likes: Matrix
    recent: Sequence[Matrix]

    def propose(self, excluded: Exclusions, k: int) -> list[RankedLists]:
        return [self._search(rank, excluded, k) for rank in self.svd.ranks[:3:2]]

    def at(self, wanted: Matrix) -> Sequence[Array]:
        svd, highest = self.svd, self.svd.ranks[:1]
        by_rank = self._dots(self.embedded, wanted, svd.ranks[::-1])[::-1]
        # The fourth power of the singular values gives `r (NᵀN)²`: two steps of a walk.
        others = [self.embedded * svd.strengths**4, *map(svd.embed, self.recent)]
        lengths = per_entry(wanted, _lengths(self.embedded)) * gather(svd.lengths, wanted.indices)
        return [
            *by_rank,
            divide(by_rank[0], lengths),
            *(self._dots(each, wanted, highest)[0] for each in others),
        ]

    def terms(self, column: int) -> tuple[Array, Array]:
        svd, own = self.svd, self.likes.indices
        products = svd.vectors[own].astype(np.float32) @ svd.vectors[column].astype(np.float32)
        return own, self.likes.data * svd.into[own] * products * svd.out_of[column]


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.vecdot(vectors, vectors))
    return lengths
