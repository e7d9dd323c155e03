"""Artists described by their tags."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    empty,
    row_counts,
    row_sums,
    scale_columns,
    unit_rows,
    with_values,
)
from recsys.kernels.product import top_entries
from recsys.models.component import Component, Fitter

MOST_TAGS, TAGS_PER_ARTIST = 1000, 20
"""The models read this many of the commonest tags, and each artist's heaviest among those."""


@dataclass(frozen=True)
class TagProfiles(Component):
    weights: Matrix
    """Artists × tags: `ln(1 + weight)`, over its mean. It has no columns if there are no tags."""
    vectors: Matrix
    """The same times `ln(1 + artists / artists with the tag)`, with rows of length 1: TF-IDF."""
    names: tuple[str, ...]
    totals: Array
    """For each artist, the sum of its tags' weights."""

    inputs = ("tags",)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        tags = empty(data.artists, 0) if data.tags is None else data.tags
        tagged = column_counts(tags)
        kept = np.sort(
            np.argsort(-tagged, kind="stable")[: min(MOST_TAGS, np.count_nonzero(tagged >= 2))]
        )
        heaviest = top_entries(tags[:, kept], TAGS_PER_ARTIST).block(len(kept)).sorted_indices()
        rarity = np.log1p(np.count_nonzero(row_counts(tags)) / tagged[kept])
        weights = np.log1p(heaviest.data)
        heaviest = with_values(heaviest, weights * len(weights) / (weights.sum() or 1))
        vectors = unit_rows(scale_columns(heaviest, rarity))
        names = tuple(data.tag_names[tag] for tag in kept)
        return cls(heaviest, vectors, names, row_sums(tags, tags.data).astype(np.float32))
