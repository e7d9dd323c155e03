"""A truncated SVD of the likes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import svds

from recsys.config.section import Count
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, row_of_entries, scale_columns, scale_rows
from recsys.kernels.product import top_dense
from recsys.models.component import Fitter
from recsys.models.ease import head_of
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores
from recsys.models.taste import Taste

MOST_FACTORS = 128
FACTOR_USERS = 30_000
"""The factors are found from at most this many users."""
ARTIST_PRIOR, USER_PRIOR = 1.0, 0.5
"""Mean totals added to each total. Without them, the first factors of sparse data would describe
stray pairs of users, and not communities."""


def _evening_out(totals: Array, prior: float) -> Array:
    """Weights that even out the rows or columns, less so where a total is too small to trust."""
    mean = totals.mean(dtype=np.float64) if totals.any() else 1
    return ((totals / mean + prior) ** -0.5).astype(np.float32)


@dataclass(frozen=True)
class Factors:
    """A truncated SVD of the likes of head artists. The score is `likes · into · out_ofᵀ`."""

    head: Array
    into: Array
    out_of: Array

    @staticmethod
    def fit(likes: Matrix, seed: int) -> "Factors":
        head, random = head_of(likes), np.random.default_rng(seed)
        matrix = likes[np.sort(random.permutation(likes.shape[0])[:FACTOR_USERS])][:, head]
        weights = _evening_out(matrix.sum(axis=0), ARTIST_PRIOR)
        matrix = scale_rows(
            scale_columns(matrix, weights), _evening_out(matrix.sum(axis=1), USER_PRIOR)
        )
        if min(matrix.shape) > 3 * MOST_FACTORS and matrix.nnz:
            _, strengths, vectors = svds(
                matrix, MOST_FACTORS, tol=1e-3, rng=random, return_singular_vectors="vh"
            )
        else:
            _, strengths, vectors = scipy.linalg.svd(matrix.toarray(), full_matrices=False)
        order = np.argsort(-strengths, kind="stable")[:MOST_FACTORS]
        vectors = vectors[order[strengths[order] > 1e-4]].T
        whole = Factors(head, vectors * weights[:, None], vectors / weights[:, None])
        return whole.first(MOST_FACTORS)

    def first(self, count: int) -> "Factors":
        return Factors(
            self.head,
            *(
                np.ascontiguousarray(part[:, :count], np.float32)
                for part in (self.into, self.out_of)
            ),
        )


def _rounded(vectors: Array) -> Array:
    """Each row in steps of a power of two, and under 2¹² steps long.

    The dot product of two such rows is exact in float32, whatever the order of the sum. BLAS picks
    that order by the size of the block, and a user's list must not depend on who else is in it.
    """
    _, exponents = np.frexp(np.linalg.norm(vectors, axis=1, keepdims=True) / 4000)
    return np.ldexp(np.rint(np.ldexp(vectors, -exponents)), exponents)


@dataclass(frozen=True)
class Svd(Model):
    """Artists that lie in the same direction as the user's own, in a space of latent tastes."""

    factors: Factors

    name = "svd"
    inputs = ()
    reads = ("lists.seed",)
    needs = (Taste,)
    features = ("rank 3", "rank 9", "rank 33", "rank 128")
    through = "artist"

    class Settings(ModelSettings):
        candidates: Count = 15

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        return cls(Factors.fit(fitter.fit(Taste).likes, fitter.settings.lists.seed))

    def score(self, histories: Histories) -> Scores:
        head = self.factors.head
        left = histories.likes[:, head]
        ranks = [self.factors.first(rank) for rank in (3, 9, 33, 128)]
        return FactorScores(left, head, [each.into for each in ranks], ranks)


@dataclass(frozen=True)
class FactorScores(Scores):
    left: Matrix
    labels: Array
    into: list[Array]
    factors: list[Factors]

    @cached_property
    def dense(self) -> list[Array]:
        return [
            _rounded(self.left @ into) @ _rounded(each.out_of).T
            for into, each in zip(self.into, self.factors, strict=True)
        ]

    def top(self, excluded: Exclusions, k: int) -> RankedLists:
        return self.propose(excluded, k)[-1]

    def propose(self, excluded: Exclusions, k: int) -> list[RankedLists]:
        tops = [top_dense(scores, self.factors[0].head, excluded, k) for scores in self.dense[-3:]]
        return [top.keep(top.scores > 0) for top in tops]

    def at(self, wanted: Matrix) -> Sequence[Array]:
        places = np.full(wanted.shape[1], -1, np.int32)
        places[self.factors[0].head] = np.arange(len(self.factors[0].head))
        columns, values = (
            places[wanted.indices],
            np.zeros((len(self.dense), wanted.nnz), np.float32),
        )
        inside = columns >= 0
        for row, scores in zip(values, self.dense, strict=True):
            row[inside] = scores[row_of_entries(wanted)[inside], columns[inside]]
        return list(values)

    def terms(self, column: int) -> tuple[Array, Array]:
        factors, inner = self.factors[-1], self.left.indices
        target = factors.out_of[factors.head == column].sum(axis=0)
        return self.labels[inner], self.left.data * (self.into[-1][inner] @ target)
