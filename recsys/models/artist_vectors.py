"""A direction for each artist, from its listeners and its tags. Like artists point the same way."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.hashing import mixed
from recsys.data.sparse import Array, Matrix, divide, row_counts
from recsys.kernels.engine import row_blocks
from recsys.kernels.factors import LARGEST, partial_dots, unit_quantised
from recsys.kernels.subspace import singular_vectors
from recsys.models.component import Component, Fitter
from recsys.models.svd import Svd
from recsys.models.tag_profiles import TagProfiles
from recsys.models.taste import Taste

RANK, TAG_RANK = 128, 64
TAGS_SHARE = 0.3
"""Of a well-known artist's vector. An artist with fewer listeners rests more on its tags."""


@dataclass(frozen=True)
class ArtistVectors(Component):
    vectors: Array
    """A row for each artist, as `unit_quantised` gives it."""
    support: Array
    """How far each can be trusted: `n / (n + 2)` for n fans, where tags count as one more."""

    reads = ("lists.seed",)
    needs = (Taste, Svd, TagProfiles)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        fans, tags = fitter.fit(Taste).listeners, fitter.fit(TagProfiles).vectors
        svd, tagged = fitter.fit(Svd), row_counts(tags) > 0
        share = np.where(tagged, 1 - (1 - TAGS_SHARE) * fans / (fans + 2), 0)
        seeds = mixed(np.arange(data.artists), fitter.settings.lists.seed)
        topics = singular_vectors(tags, TAG_RANK, seeds, fitter.engine)[0] if tags.nnz else None

        def of_artists(rows: Array) -> Array:
            heard = svd.vectors[rows, :RANK] * svd.strengths[:RANK]
            if topics is None:
                return unit_quantised(heard)
            parts = _weighted(heard, 1 - share[rows]), _weighted(tags[rows] @ topics, share[rows])
            return unit_quantised(np.hstack(parts))

        everyone = np.arange(data.artists)
        blocks = fitter.engine.local().map(of_artists, row_blocks(everyone) or [everyone])
        evidence = fans + tagged
        return cls(np.vstack(list(blocks)), (evidence / (evidence + 2)).astype(np.float32))

    def similarities(self, artists: Array, wanted: Matrix) -> Array:
        """For each stored (i, j) of `wanted`, the cosine of `artists[i]` and j × j's support."""
        vectors, scales = self.vectors, (np.full(len(artists), LARGEST**-2), self.support)
        return partial_dots(vectors[artists], vectors, wanted, vectors.shape[1:], scales)[0]


def _weighted(vectors: Array, squared_lengths: Array) -> Array:
    scales = divide(np.sqrt(squared_lengths), np.linalg.norm(vectors, axis=1))
    return vectors * scales.astype(np.float32)[:, None]
