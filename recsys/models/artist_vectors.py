"""A direction for each artist, from its listeners and its tags. Like artists point the same way."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.hashing import mixed
from recsys.data.sparse import Array, Matrix, column_counts, divide, row_counts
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
    """How far each can be trusted: `n / (n + 1)` for n fans, where tags count as one more."""

    reads = ("lists.seed",)
    needs = (Taste, Svd, TagProfiles)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        fans, tags = column_counts(fitter.fit(Taste).likes), fitter.fit(TagProfiles).vectors
        svd = fitter.fit(Svd)
        vectors, tagged = svd.vectors[:, :RANK] * svd.strengths[:RANK], row_counts(tags) > 0
        if tags.nnz:
            seeds = mixed(np.arange(data.artists), fitter.settings.lists.seed)
            described = tags @ singular_vectors(tags, TAG_RANK, seeds, fitter.engine)[0]
            share = np.where(tagged, 1 - (1 - TAGS_SHARE) * fans / (fans + 2), 0)
            parts = (vectors, 1 - share), (described, share)
            vectors = np.hstack(
                [
                    part
                    * divide(np.sqrt(weight), np.linalg.norm(part, axis=1)).astype(np.float32)[
                        :, None
                    ]
                    for part, weight in parts
                ]
            )
        evidence = fans + tagged
        return cls(unit_quantised(vectors), (evidence / (evidence + 1)).astype(np.float32))

    def cosines(self, artists: Array, wanted: Matrix) -> Array:
        """For each stored (i, j) of `wanted`, the cosine of `artists[i]` and artist j."""
        dots = partial_dots(self.vectors[artists], self.vectors, wanted, self.vectors.shape[1:])
        return dots[0] / LARGEST**2
