"""How unlike each other the artists of a list are: 1 − their mean cosine on `B`."""

import numpy as np

from recsys.data.metrics import ratio
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, divide, from_pairs, row_counts, values_at, with_values
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.product import Operand

PAIRS_AT_ONCE = 1 << 23


class IntraDiversity:
    def __init__(self, heard: Matrix, engine: Engine) -> None:
        self.by_user, self.by_artist = Operand.of(heard), heard.T.tocsr()
        self.inverse_norms = divide(1, np.sqrt(row_counts(self.by_artist)))
        self.engine = engine.local()

    def by_length(self, top: RankedLists, longest: int) -> Array:
        """Lists × lengths: column i is for the first i + 1 artists, and NaN without a pair."""
        filled = np.arange(longest) < top.counts[:, None]
        lists = np.zeros(filled.shape, np.int32)
        lists[filled] = top.first(longest).columns
        later, earlier = np.tril_indices(longest, -1)
        added = np.zeros(filled.shape)  # each artist's cosines with those ranked above it
        step = max(1, PAIRS_AT_ONCE // max(len(later), 1))
        for start in range(0, len(lists) if len(later) else 0, step):
            some = slice(start, start + step)
            real = filled[some][:, later]
            cosines = np.zeros(real.shape, np.float32)
            cosines[real] = self._cosines(
                lists[some][:, later][real], lists[some][:, earlier][real]
            )
            added[some, 1:] = np.add.reduceat(cosines, np.flatnonzero(earlier == 0), 1, np.float64)
        sizes = filled.cumsum(axis=1)
        return 1 - ratio(added.cumsum(axis=1), sizes * (sizes - 1) / 2)

    def _cosines(self, left: Array, right: Array) -> Array:
        """Lists share most of their pairs, so each distinct pair is computed once."""
        left, right = np.minimum(left, right), np.maximum(left, right)
        pairs = from_pairs(left, right, (len(self.inverse_norms),) * 2)
        blocks = self.engine.map(
            lambda artists: self.by_user.at(self.by_artist[artists], pairs[artists]),
            row_blocks(np.flatnonzero(row_counts(pairs))),
        )
        common = with_values(pairs, np.concatenate([np.zeros(0), *blocks]))
        scale = self.inverse_norms[left] * self.inverse_norms[right]
        cosines: Array = values_at(common, left, right) * scale
        return cosines
