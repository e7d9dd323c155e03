"""`implicit`, set up for speed: it fits one model and lists 20 artists for everyone.

    python -m benchmarks.peer_job als|bm25 DATASET THREADS

It reads the warehouse through recsys, and writes nothing.
"""

import sys

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.datasets import dataset
from recsys.data.sparse import column_counts

SCORED_ARTISTS = 20_000


def als(plays, threads):
    """64 factors and 15 iterations on `ln(1 + plays)`. It scores only the most heard artists."""
    plays.data = np.log1p(plays.data)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(64, 60, 10, iterations=15, num_threads=threads)
        model.fit(plays, show_progress=False)
    most_heard = np.sort(np.argsort(-column_counts(plays))[:SCORED_ARTISTS])
    model.item_factors = model.item_factors[most_heard]
    with threadpool_limits(threads, "blas"):
        recommend_for_everyone(model, plays[:, most_heard])


def bm25(plays, threads):
    model = BM25Recommender(K=100, num_threads=threads)
    model.fit(plays, show_progress=False)
    recommend_for_everyone(model, plays)


def recommend_for_everyone(model, plays):
    for first in range(0, plays.shape[0], 1000):
        users = np.arange(first, min(first + 1000, plays.shape[0]))
        model.recommend(users, plays[users], N=20)


PEERS = {"als": als, "bm25": bm25}

if __name__ == "__main__":
    peer, name, threads = sys.argv[1:]
    PEERS[peer](csr_matrix(dataset(name).listens), int(threads))
