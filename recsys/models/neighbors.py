"""Artist similarity, and the nearest and reverse nearest neighbours of CFBIS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from recsys.config.models import Cfbis
from recsys.data.dataset import Dataset
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    Array,
    Matrix,
    divide,
    from_counts,
    gather,
    only_columns,
    per_entry,
    row_counts,
    row_sums,
    with_values,
)
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.product import top_entries
from recsys.kernels.similarity import Cosines
from recsys.models.component import Component, Fitter
from recsys.models.ratings import Baseline, Ratings


def _user_means(ratings: Matrix, baseline: Baseline) -> Array:
    return per_entry(ratings, divide(row_sums(ratings, ratings.data), row_counts(ratings)))


def _artist_means(ratings: Matrix, baseline: Baseline) -> Array:
    return gather(baseline.artist_means, ratings.indices)


def _baselines(ratings: Matrix, baseline: Baseline) -> Array:
    centers = gather(baseline.artists, ratings.indices)
    centers += per_entry(ratings, baseline.mean + baseline.users)
    return centers


CENTERS: dict[str, Callable[[Matrix, Baseline], Array]] = {
    "adjusted_cosine": _user_means,
    "pearson": _artist_means,
    "baseline": _baselines,
}
"""Each similarity is a cosine of two artists' ratings, after subtracting any centres given here."""


@dataclass(frozen=True)
class Neighbors(Component):
    """Artists × artists. If `k` is `reverse_k`, the two matrices share their arrays."""

    nearest: Matrix
    """Row t is NN(t), in rank order."""
    influenced: Matrix
    """Row j is j's `reverse_k` nearest, so column t is RNN(t)."""

    inputs = ("blocked_artists",)
    reads = (
        "cfbis.similarity",
        "cfbis.shrinkage",
        "cfbis.min_common",
        "cfbis.k",
        "cfbis.reverse_k",
    )
    needs = (Ratings, Baseline)

    @classmethod
    def fit(cls, data: Dataset, settings: Cfbis, fitter: Fitter) -> Self:
        """Both tables, among the artists that are not blocked for everyone."""
        ratings, baseline, engine = fitter.fit(Ratings), fitter.fit(Baseline), fitter.engine
        allowed = ~data.rules.blocked_artists
        name, matrix = similarity_name(ratings, settings), ratings.matrix
        if name in CENTERS:
            matrix = with_values(matrix, matrix.data - CENTERS[name](matrix, baseline))
        depth = max(settings.k, settings.reverse_k)
        top = most_similar(
            Cosines(
                only_columns(matrix, allowed),
                settings.shrinkage,
                settings.min_common,
                name == "pearson",
            ),
            depth,
            engine,
        )
        shape = (matrix.shape[1],) * 2
        return cls(*(top.first(k).matrix(shape) for k in (settings.k, settings.reverse_k)))

    def reverse(self, engine: Engine) -> Matrix:
        """Row t is RNN(t), in rank order."""
        return _in_rank_order(self.influenced.T.tocsr(), engine)


def similarity_name(ratings: Ratings, settings: Cfbis) -> str:
    if settings.similarity != "auto":
        return settings.similarity
    # Ratings of one value, such as hearts, never differ from their baseline.
    return "cosine" if ratings.from_listens or ratings.lowest == ratings.highest else "baseline"


def most_similar(cosines: Cosines, k: int, engine: Engine) -> RankedLists:
    """Every column's k nearest."""
    columns = np.arange(len(cosines.numbering.labels), dtype=np.int32)
    return RankedLists.join(
        engine.map(partial(cosines.top, k=k), row_blocks(columns, min(k, len(columns))))
    )


def _in_rank_order(table: Matrix, engine: Engine) -> Matrix:
    """Sorts each row in place. A batch is padded to its longest row, so batches go by length."""

    def sort(rows: Array) -> None:
        top = top_entries(table[rows], table.shape[1])
        places = np.repeat(table.indptr[rows] - 1, top.counts) + top.ranks()
        table.indices[places], table.data[places] = top.columns, top.scores

    counts = row_counts(table)
    sizes = np.ceil(np.log2(np.maximum(counts, 1))).astype(int)
    groups = [
        row_blocks(np.flatnonzero(sizes == size), 2**size)
        for size in range(1, sizes.max(initial=0) + 1)
    ]
    list(engine.local().map(sort, [block for group in groups for block in group]))
    return from_counts(counts, table.indices, table.data, table.shape[1])
