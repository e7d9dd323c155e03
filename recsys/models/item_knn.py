"""Item-based k nearest neighbours, by the cosine of the artists' likes."""

from typing import Self

import numpy as np

from recsys.config.section import Count, Length
from recsys.data.dataset import Dataset
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Matrix
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.product import top_entries
from recsys.kernels.similarity import Cosines
from recsys.models.component import Fitter
from recsys.models.model import ItemToItem, ModelSettings
from recsys.models.neighbors import most_similar
from recsys.models.taste import Taste


class ItemKnn(ItemToItem):
    """The nearest and reverse nearest neighbours, by cosine, of the artists that the user likes."""

    name = "item_knn"
    inputs = ()
    needs = (Taste,)

    class Settings(ModelSettings):
        candidates: Count = 25
        neighbors: Length = 60

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        cosines = Cosines(fitter.fit(Taste).likes, shrinkage=5, min_common=1)
        nearest = most_similar(cosines, settings.neighbors, fitter.engine).matrix(
            (data.artists,) * 2
        )
        return cls.of(
            top_entries_in_blocks(
                nearest + nearest.T.tocsr(), 2 * settings.neighbors, fitter.engine
            )
        )


def top_entries_in_blocks(matrix: Matrix, k: int, engine: Engine) -> Matrix:
    blocks = row_blocks(np.arange(matrix.shape[0]))
    tops = engine.local().map(lambda rows: top_entries(matrix[rows], k)._replace(rows=rows), blocks)
    return RankedLists.join(tops).matrix(matrix.shape)
