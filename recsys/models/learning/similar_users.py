"""Users of like taste: the cosine of their profiles."""

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, column_counts, row_counts
from recsys.kernels.product import Operand
from recsys.models.ranking import only_columns
from recsys.models.taste import Taste

WORK, WORK_PER_USER = 5e7, 1500
"""Terms that the search may sum. It leaves out the most popular artists to keep within them."""


class SimilarUsers:
    def __init__(self, taste: Taste, allowed: Array) -> None:
        self.vectors = taste.profiles
        fans = column_counts(self.vectors)
        budget = WORK + WORK_PER_USER * np.count_nonzero(row_counts(self.vectors))
        order = np.argsort(fans, kind="stable")
        searched = np.empty(len(fans), np.bool_)
        searched[order] = np.cumsum(fans[order] ** 2.0) <= budget
        by_artist = only_columns(self.vectors, searched).T.tocsr()
        self.by_artist = Operand(only_columns(by_artist, allowed))

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        return self.by_artist.top(self.vectors[rows], mask, k)._replace(rows=rows)
