"""Tuned `implicit` ALS and EASE. Each gives dense scores for a training matrix of play counts."""

from functools import cache

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits

from recsys.kernels.product import top_entries


def weighted(plays, weights):
    """Binary, or log play counts; either way with a mean of 1."""
    matrix = csr_matrix(plays, copy=True)
    matrix.data = np.log1p(matrix.data) if weights == "log" else np.ones_like(matrix.data)
    return matrix / matrix.data.mean()


def als(plays, weights, factors, ridge, alpha):
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors, ridge, alpha, iterations=15, random_state=0)
        model.fit(weighted(plays, weights), show_progress=False)
    return model.user_factors @ model.item_factors.T


def ease(plays, weights, ridge):
    """Exact, over every artist. It is solved over users, of whom there are fewer."""
    matrix = weighted(plays, weights)
    kernel = (matrix @ matrix.T).toarray() + ridge * np.eye(matrix.shape[0], dtype=np.float32)
    dense = matrix.toarray()
    solved = np.linalg.inv(kernel) @ matrix
    return dense - ridge * solved / (1 - np.einsum("ua,ua->a", dense, solved))


def bm25_neighbors(plays):
    """Each artist's ten nearest others by `implicit`'s BM25, with its stock settings."""
    model = BM25Recommender(K=11, K1=100, B=0.8)
    model.fit(csr_matrix(plays, dtype=np.float64), show_progress=False)
    similarity = csr_array(model.similarity, dtype=np.float32)
    similarity.setdiag(0)
    similarity.eliminate_zeros()
    return top_entries(similarity, 10).block(plays.shape[1])


WEIGHTS = ["log", "binary"]
PEERS = {
    "ALS": (
        als,
        {
            "ridge": [30, 1, 3, 10, 60, 100, 200],
            "alpha": [10, 1, 2, 4, 20, 40],
            "factors": [64, 2, 4, 8, 16, 32, 128, 256],
            "weights": WEIGHTS,
        },
    ),
    "EASE": (
        ease,
        {"ridge": [100, 5, 12, 25, 50, 75, 150, 300, 600, 1500, 4000, 10_000], "weights": WEIGHTS},
    ),
}


def tune(grid, merit):
    """Climbs along each setting in turn, from the first value listed, until none improves."""
    merit_of = cache(lambda items: merit(dict(items)))
    best, before = {key: values[0] for key, values in grid.items()}, None
    while best != before:
        before = best
        for key, values in grid.items():
            ordered = sorted(values)
            place = ordered.index(best[key])
            nearby = [best | {key: value} for value in ordered[max(place - 1, 0) : place + 2]]
            best = max([best, *nearby], key=lambda choice: merit_of(tuple(choice.items())))
    return best
