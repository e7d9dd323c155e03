"""Each artist's most similar others, for "fans also like".

The similarity of b to a is `cos(a, b) · support(b) · (3 + overlap(a, b)) / 4`. The cosine is of
their `ArtistVectors`. The overlap is a's link to b in `Rp3Beta`, over its strongest link.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    from_pairs,
    keep_entries,
    only_columns,
    row_counts,
    with_values,
)
from recsys.kernels.dense import top_dense
from recsys.kernels.engine import row_blocks
from recsys.kernels.factors import exact_dots
from recsys.kernels.merging import merge
from recsys.kernels.perceptron import relative_to_best
from recsys.kernels.product import Operand, top_entries
from recsys.models.artist_vectors import ArtistVectors
from recsys.models.component import Component, Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.ranker import Product
from recsys.models.rp3beta import Rp3Beta
from recsys.models.scores import ProductScores, Scores
from recsys.models.tag_profiles import TagProfiles
from recsys.models.taste import Taste

FEWEST_KEPT = 20
OVERLAPPING, TAGGED_ALIKE, NEAREST = 40, 30, 20
"""Candidates for each artist: by shared fans, by shared tags, and among the best known artists."""
SEARCH_WORK, FEWEST_SEARCHED, MOST_SEARCHED = 2e8, 500, 3000
"""The best known are as many as keep artists × searched within the work."""
RELATED = 0.3
"""The cosine above which two artists have something to do with each other."""
ARTISTS_PER_TAG = 200
"""A tag proposes only the artists that it describes best."""


@dataclass(frozen=True)
class SimilarArtists(Model):
    """The artists that are most similar to the user's own, by their listeners and their tags."""

    table: Matrix
    """Artists × artists, each row in rank order."""

    name = "similar"
    inputs = ("listens", "ratings", "blocked_artists")
    reads = ("lists.length",)
    needs = (Taste, Rp3Beta, ArtistVectors, TagProfiles)
    through = "artist"
    in_blend = False

    @classmethod
    def fit(cls, data: Dataset, settings: ModelSettings, fitter: Fitter) -> Self:
        taste, tags, vectors = (
            fitter.fit(Taste),
            fitter.fit(TagProfiles).vectors,
            fitter.fit(ArtistVectors),
        )
        blocked, k = data.rules.blocked_artists, max(FEWEST_KEPT, fitter.settings.lists.length)
        known = (taste.shareable & (column_counts(data.seen) > 0)) | (row_counts(tags) > 0)
        by_fans = np.argsort(-taste.listeners, kind="stable").astype(np.int32)
        size = int(np.clip(SEARCH_WORK / max(data.artists, 1), FEWEST_SEARCHED, MOST_SEARCHED))
        by_tag = top_entries(only_columns(tags.T.tocsr(), ~blocked), ARTISTS_PER_TAG).block(
            data.artists
        )
        search = _Search(
            vectors,
            fitter.fit(Rp3Beta).links,
            blocked,
            Product(tags, Operand.of(by_tag)),
            by_fans[(known & ~blocked)[by_fans]][: max(size, k + 1)],
        )
        artists = np.flatnonzero(known & ~blocked).astype(np.int32)
        blocks = row_blocks(artists, len(search.best_known))
        top = RankedLists.join(fitter.engine.map(partial(search.top, k=k), blocks))
        return cls(top.matrix((data.artists,) * 2))

    def score(self, histories: Histories) -> Scores:
        return ProductScores(histories.likes, self._links)

    @cached_property
    def _links(self) -> Operand:
        return Operand.of(self.table)


@dataclass(frozen=True)
class RelatedArtists(Component):
    """`SimilarArtists` without the entries that are there only because every list is full."""

    table: Matrix

    needs = (SimilarArtists, ArtistVectors)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        table, vectors = fitter.fit(SimilarArtists).table, fitter.fit(ArtistVectors)
        scaled = vectors.similarities(np.arange(data.artists), table)
        return cls(keep_entries(table, scaled > RELATED * vectors.support[table.indices]))


@dataclass(frozen=True)
class _Search:
    vectors: ArtistVectors
    overlaps: Operand
    blocked: Array
    shared_tags: Product
    best_known: Array

    def top(self, artists: Array, k: int) -> RankedLists:
        vectors, rows = self.vectors, np.arange(len(artists), dtype=np.int32)
        shape = len(artists), len(vectors.support)
        themselves = Exclusions(from_pairs(rows, artists, shape), self.blocked)
        near = exact_dots(vectors.vectors[artists], vectors.vectors[self.best_known])
        overlapping = self.overlaps.top(themselves.pairs, themselves, OVERLAPPING)
        tagged = self.shared_tags.top(artists, themselves, TAGGED_ALIKE)._replace(rows=rows)
        nearest = top_dense(
            near, self.best_known, themselves, max(NEAREST, k), vectors.support[self.best_known]
        )
        candidates = merge([overlapping, tagged, nearest], shape)
        overlap = np.empty(candidates.nnz, np.float32)
        shared = self.overlaps.at(themselves.pairs, candidates)
        relative_to_best(shared, candidates.indptr, np.ones(candidates.nnz, np.bool_), overlap)
        scores = vectors.similarities(artists, candidates)
        top = top_entries(with_values(candidates, scores * (3 + overlap) / 4), k)
        return top._replace(rows=artists)
