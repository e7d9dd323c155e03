"""RP3β (Paudel et al., 2016): a walk from an artist to a listener, and on to another artist.

With `R` the likes and `Du`, `Di` their row and column sums, the links are `Di^-½ Rᵀ Du^-1 R Di^-β`.
"""

from typing import Self

import numpy as np
from pydantic import Field
from scipy.sparse import eye_array

from recsys.config.section import Count, Share
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions
from recsys.data.hashing import uniform
from recsys.data.sparse import (
    Array,
    Matrix,
    gather,
    keep_entries,
    per_entry,
    rows_summing_to_one,
    scale_columns,
    scale_rows,
)
from recsys.kernels.engine import Engine
from recsys.kernels.product import Operand
from recsys.models.component import Fitter
from recsys.models.model import ItemToItem, ModelSettings
from recsys.models.ranker import Product, rank_all
from recsys.models.taste import Taste

WORK, FEWEST_LINKS, MOST_LINKS = 3e8, 64, 500
"""Each artist keeps as many links as make scoring everyone take about `WORK` terms."""
MOST_FANS = 2000
"""An artist with more has its links estimated from a sample of about this many."""


class Rp3Beta(ItemToItem):
    """Artists that share listeners with the user's own, counting choosy listeners the most."""

    name = "rp3beta"
    inputs = ("times",)
    reads = ("lists.seed",)
    needs = (Taste,)

    class Settings(ModelSettings):
        candidates: Count = 80
        links: Count = Field(0, description="Links kept for each artist; 0: by the data's size.")
        beta: Share = Field(0.5, description="How much an artist's popularity is discounted.")

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        seeds = data.user_seeds(fitter.settings.lists.seed)
        return cls.of(_links(fitter.fit(Taste).likes, seeds, settings, fitter.engine), data)


def _links(likes: Matrix, seeds: Array, settings: Rp3Beta.Settings, engine: Engine) -> Matrix:
    artists = likes.shape[1]
    totals = np.maximum(likes.T @ np.ones(likes.shape[0], np.float32), 1e-3)
    chances = np.minimum(MOST_FANS / totals, 1)
    draws = uniform(seeds).astype(np.float32)
    there = keep_entries(likes, per_entry(likes, draws) <= gather(chances, likes.indices))
    there = scale_rows(there.T.tocsr(), totals**-0.5 / chances)
    back = Operand.of(scale_columns(rows_summing_to_one(likes), totals**-settings.beta))
    kept = settings.links or int(np.clip(WORK / max(likes.nnz, 1), FEWEST_LINKS, MOST_LINKS))
    itself, rows = eye_array(artists, format="csr"), np.arange(artists, dtype=np.int32)
    top = rank_all(Product(there, back), rows, Exclusions(itself), kept, engine)
    top.scores.view(np.uint32)[:] &= 0xFFFF0000  # two digits are enough, and halve them on disk
    return top.matrix(itself.shape)
