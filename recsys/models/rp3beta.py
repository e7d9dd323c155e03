"""RP3β (Paudel et al., 2016)."""

from typing import Self

import numpy as np
from scipy.sparse import eye_array

from recsys.config.section import Count, Length, Share
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import rows_summing_to_one, scale_columns
from recsys.kernels.product import Operand
from recsys.models.component import Fitter
from recsys.models.model import ItemToItem, ModelSettings
from recsys.models.ranker import Product, rank_all
from recsys.models.taste import Taste


class Rp3Beta(ItemToItem):
    """A random walk from each of the user's artists to a listener, and on to another artist."""

    name = "rp3beta"
    inputs = ()
    needs = (Taste,)

    class Settings(ModelSettings):
        candidates: Count = 15
        links: Length = 80
        beta: Share = 0.1

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        taste = fitter.fit(Taste)
        there = rows_summing_to_one(taste.likes.T.tocsr())
        back = scale_columns(rows_summing_to_one(taste.likes), taste.fans**-settings.beta)
        itself, rows = (
            eye_array(data.artists, format="csr"),
            np.arange(data.artists, dtype=np.int32),
        )
        top = rank_all(
            Product(there, Operand.of(back)),
            rows,
            Exclusions(itself),
            settings.links,
            fitter.engine,
        )
        return cls.of(top.matrix(itself.shape))
