"""What the blend learns about artists: four ways from the artists a user likes to others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
from scipy.sparse import eye_array
from scipy.sparse.linalg import svds

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, column_counts, from_counts, row_of_entries
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.product import Operand, top_dense, top_entries
from recsys.kernels.similarity import Cosines
from recsys.models.neighbors import most_similar
from recsys.models.ranking import Product, rank_all
from recsys.models.taste import rows_summing_to_one, scale_columns, scale_rows

HEAD = 3500
"""EASE and the factorisation are dense, so they cover this many of the most liked artists."""
EASE_LINKS, NEAREST, WALK_LINKS = 300, 60, 80
"""Links kept for each artist."""
MOST_FACTORS = 128
FACTOR_USERS = 30_000
"""The factors are found from at most this many users."""
ARTIST_PRIOR, USER_PRIOR = 1.0, 0.5
"""Mean totals added to each total. Without them, the first factors of sparse data would describe
stray pairs of users, and not communities."""
EASE_DISCOUNT, WALK_DISCOUNT = 0.2, 0.1
"""An artist counts for `popularity ** -discount`, so that the charts do not drown out taste."""


def popularity(likes: Matrix) -> Array:
    return np.maximum(column_counts(likes), 1).astype(np.float32)


def head_of(likes: Matrix) -> Array:
    counts = column_counts(likes)
    head = np.argsort(-counts, kind="stable")[:HEAD]
    return np.sort(head[counts[head] >= 2]).astype(np.int32)


def regression_weights(gram: Array, ridge: float, kept: int) -> Matrix:
    """Entry (i, j) is the weight of i when j is regressed on the rest; the largest of each row."""
    size, kept = len(gram), min(kept, len(gram))
    weights = gram.copy()
    weights[np.diag_indices(size)] += ridge
    weights = scipy.linalg.inv(weights, overwrite_a=True, check_finite=False, assume_a="pos")
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    columns = np.sort(np.argpartition(np.abs(weights), -kept, axis=1)[:, -kept:].astype(np.int32))
    return from_counts(
        np.full(size, kept),
        columns.ravel(),
        np.take_along_axis(weights, columns, axis=1).ravel(),
        size,
    )


class Ease:
    """EASE (Steck, 2019): each head artist by ridge regression on the others."""

    def __init__(self, likes: Matrix) -> None:
        self.artists, self.head = likes.shape[1], head_of(likes)
        self.popularity = popularity(likes)[self.head]
        weighted = scale_columns(likes[:, self.head], self.popularity**-EASE_DISCOUNT)
        self.gram = (weighted.T.tocsr() @ weighted).toarray()

    def links(self, ridge: float) -> Matrix:
        """Artists × artists: each row's largest weights, of either sign."""
        weights = regression_weights(self.gram, ridge, EASE_LINKS)
        weights = scale_columns(
            scale_rows(weights, self.popularity**-EASE_DISCOUNT),
            self.popularity ** (EASE_DISCOUNT / 2),
        )
        top = RankedLists.of_matrix(weights)
        return top._replace(rows=self.head, columns=self.head[top.columns]).matrix(
            (self.artists, self.artists)
        )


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


@dataclass(frozen=True)
class FactorScorer:
    """Scores the head artists by `left · into · out_ofᵀ`."""

    left: Matrix
    into: Array
    factors: Factors
    allowed: Array
    labels: Array
    """What each column of `left` stands for."""

    @staticmethod
    def of(likes: Matrix, factors: Factors, allowed: Array) -> "FactorScorer":
        return FactorScorer(likes[:, factors.head], factors.into, factors, allowed, factors.head)

    def first(self, count: int) -> "FactorScorer":
        factors = self.factors.first(count)
        return replace(self, into=factors.into, factors=factors)

    def of_friends(self, friends: Matrix) -> "FactorScorer":
        """Scores by the factors of each user's friends, in place of their own."""
        return replace(
            self, left=friends, into=self.left @ self.into, labels=np.arange(friends.shape[1])
        )

    def opinion(self, rows: Array) -> "FactorRows":
        left = self.left[rows]
        return FactorRows(self, left, _rounded(left @ self.into) @ self._targets.T)

    @cached_property
    def _targets(self) -> Array:
        return _rounded(self.factors.out_of)


def _rounded(vectors: Array) -> Array:
    """Each row in steps of a power of two, and under 2¹² steps long.

    The dot product of two such rows is exact in float32, whatever the order of the sum. BLAS picks
    that order by the size of the block, and a user's list must not depend on who else is in it.
    """
    _, exponents = np.frexp(np.linalg.norm(vectors, axis=1, keepdims=True) / 4000)
    return np.ldexp(np.rint(np.ldexp(vectors, -exponents)), exponents)


@dataclass(frozen=True)
class FactorRows:
    scorer: FactorScorer
    left: Matrix
    scores: Array
    """Users × head artists."""

    def top(self, mask: Matrix, k: int) -> RankedLists:
        head, scores = self.scorer.factors.head, self.scores
        hidden = mask[:, head]
        where = row_of_entries(hidden), hidden.indices
        kept, scores[where] = scores[where], 0
        scores[:, ~self.scorer.allowed[head]] = 0
        top = top_dense(scores, head, k)
        scores[where] = kept
        return top.keep(top.scores > 0)

    def at(self, wanted: Matrix) -> Array:
        places = np.full(wanted.shape[1], -1, np.int32)
        places[self.scorer.factors.head] = np.arange(self.scores.shape[1])
        columns, values = places[wanted.indices], np.zeros(wanted.nnz, np.float32)
        inside = columns >= 0
        values[inside] = self.scores[row_of_entries(wanted)[inside], columns[inside]]
        return values

    def terms(self, column: int) -> tuple[Array, Array]:
        scorer, inner = self.scorer, self.left.indices
        target = scorer.factors.out_of[scorer.factors.head == column].sum(axis=0)
        return scorer.labels[inner], self.left.data * (scorer.into[inner] @ target)


def neighbor_links(likes: Matrix, engine: Engine) -> Matrix:
    """Each artist's nearest and reverse nearest neighbours by cosine."""
    shape = (likes.shape[1],) * 2
    nearest = most_similar(Cosines(likes, shrinkage=5, min_common=1), NEAREST, engine).matrix(shape)
    return top_entries_in_blocks(nearest + nearest.T.tocsr(), 2 * NEAREST, engine)


def walk_links(likes: Matrix, engine: Engine) -> Matrix:
    """RP3β (Paudel et al., 2016): a walk from an artist to a listener and on to another artist."""
    artists = likes.shape[1]
    there = rows_summing_to_one(likes.T.tocsr())
    back = scale_columns(rows_summing_to_one(likes), popularity(likes) ** -WALK_DISCOUNT)
    itself, rows = eye_array(artists, format="csr"), np.arange(artists, dtype=np.int32)
    return rank_all(
        Product(there.__getitem__, Operand(back)), rows, itself, WALK_LINKS, engine
    ).matrix(itself.shape)


def top_entries_in_blocks(matrix: Matrix, k: int, engine: Engine) -> Matrix:
    blocks = row_blocks(np.arange(matrix.shape[0]))
    tops = engine.local().map(lambda rows: top_entries(matrix[rows], k)._replace(rows=rows), blocks)
    return RankedLists.join(tops).matrix(matrix.shape)


@dataclass(frozen=True)
class ArtistModels:
    ease: Matrix
    neighbors: Matrix
    walk: Matrix
    factors: Factors

    def to_arrays(self) -> dict[str, Any]:
        return {
            "ease": self.ease,
            "neighbors": self.neighbors,
            "walk": self.walk,
            **vars(self.factors),
        }

    @staticmethod
    def from_arrays(arrays: dict[str, Any]) -> "ArtistModels":
        factors = Factors(arrays["head"], arrays["into"], arrays["out_of"])
        return ArtistModels(arrays["ease"], arrays["neighbors"], arrays["walk"], factors)
