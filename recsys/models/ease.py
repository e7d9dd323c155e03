"""EASE (Steck, 2019): each artist by ridge regression on the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from recsys.config.section import Amount, Count
from recsys.data.dataset import Dataset
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, column_counts, from_counts, scale_columns, scale_rows
from recsys.models.component import Component, Fitter
from recsys.models.model import ItemToItem, ModelSettings, Search
from recsys.models.taste import Taste

HEAD = 3500
"""EASE and the factorisation are dense, so they cover this many of the most liked artists."""
EASE_DISCOUNT = 0.2


def head_of(likes: Matrix) -> Array:
    counts = column_counts(likes)
    head = np.argsort(-counts, kind="stable")[:HEAD]
    return np.sort(head[counts[head] >= 2]).astype(np.int32)


def regression_weights(gram: Array, ridge: float, kept: int) -> Matrix:
    """Entry (i, j) is the weight of i when j is regressed on the rest; the largest of each row."""
    size, kept = len(gram), min(kept, len(gram))
    weights = gram.copy()
    weights[np.diag_indices(size)] += ridge
    weights = scipy.linalg.inv(weights, overwrite_a=True, check_finite=False, assume_a="pos")
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    columns = np.sort(np.argpartition(np.abs(weights), -kept, axis=1)[:, -kept:].astype(np.int32))
    return from_counts(
        np.full(size, kept),
        columns.ravel(),
        np.take_along_axis(weights, columns, axis=1).ravel(),
        size,
    )


@dataclass(frozen=True)
class Gram(Component):
    head: Array
    gram: Array

    needs = (Taste,)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        taste = fitter.fit(Taste)
        head = head_of(taste.likes)
        weighted = scale_columns(taste.likes[:, head], taste.fans[head] ** -EASE_DISCOUNT)
        return cls(head, (weighted.T.tocsr() @ weighted).toarray())


class Ease(ItemToItem):
    """Artists that a ridge regression predicts from the user's own."""

    name = "ease"
    inputs = ()
    needs = (Taste, Gram)
    search = Search("ridge", 30, 2.5, 4)

    class Settings(ModelSettings):
        candidates: Count = 60
        ridge: Amount = 0

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        gram = fitter.fit(Gram)
        head, fans = gram.head, fitter.fit(Taste).fans[gram.head]
        weights = regression_weights(gram.gram, settings.ridge or 30, 300)
        weights = scale_columns(
            scale_rows(weights, fans**-EASE_DISCOUNT), fans ** (EASE_DISCOUNT / 2)
        )
        top = RankedLists.of_matrix(weights)
        return cls.of(
            top._replace(rows=head, columns=head[top.columns]).matrix((data.artists,) * 2)
        )
