"""Each user by ridge regression on the others, who are alike in taste and in their friends.

Unlike EASE it reaches every artist. It is dense in users, so only a small service gets it.
"""

import numpy as np
from scipy.sparse import eye_array

from recsys.data.sparse import Matrix
from recsys.models.learning.artist_models import EASE_DISCOUNT, popularity, regression_weights
from recsys.models.taste import scale_columns, unit_rows

MOST_USERS = 3500
RIDGE, FRIENDS_WEIGHT, LINKS = 2.5, 0.15, 600


def user_links(likes: Matrix, graph: Matrix) -> Matrix:
    """Users × users: each row's largest weights, of either sign."""
    tastes = unit_rows(scale_columns(likes, popularity(likes) ** -EASE_DISCOUNT))
    circles = unit_rows(graph + eye_array(graph.shape[0], dtype=np.float32, format="csr"))
    kernel = (tastes @ tastes.T).toarray() + FRIENDS_WEIGHT * (circles @ circles.T).toarray()
    return regression_weights(kernel, RIDGE, LINKS)
