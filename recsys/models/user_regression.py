"""Each user by ridge regression on the others, who are alike in taste and in their friends.

Unlike EASE it reaches every artist. It is dense in users, so only a small service gets it.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import eye_array

from recsys.data.dataset import Dataset
from recsys.data.sparse import Matrix, scale_columns, scale_rows, unit_rows
from recsys.models.component import Fitter
from recsys.models.ease import EASE_DISCOUNT, regression_weights
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.network import Network
from recsys.models.scores import ProductScores, Scores
from recsys.models.taste import Taste

MOST_USERS = 3500
RIDGE, FRIENDS_WEIGHT, LINKS = 2.5, 0.15, 600


@dataclass(frozen=True)
class UserRegression(Model):
    """What like-minded users like, weighted by a ridge regression of the user on all others."""

    taste: Taste
    links: Matrix

    name = "user_regression"
    inputs = ()
    needs = (Taste, Network)
    through = "listeners"
    user_axes: ClassVar = {"links": (0, 1)}

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.users <= MOST_USERS

    @classmethod
    def fit(cls, data: Dataset, settings: ModelSettings, fitter: Fitter) -> Self:
        taste, graph = fitter.fit(Taste), fitter.fit(Network).graph
        tastes = unit_rows(scale_columns(taste.likes, taste.fans**-EASE_DISCOUNT))
        circles = unit_rows(graph + eye_array(graph.shape[0], dtype=np.float32, format="csr"))
        kernel = (tastes @ tastes.T).toarray() + FRIENDS_WEIGHT * (circles @ circles.T).toarray()
        return cls(taste, regression_weights(kernel, RIDGE, LINKS))

    def score(self, histories: Histories) -> Scores:
        weights = scale_rows(self.links[np.maximum(histories.users, 0)], histories.users >= 0)
        return ProductScores(weights, self.taste.likes_operand)
