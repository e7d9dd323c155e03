"""`implicit` fitting ALS (128 factors, 15 iterations) and recommending for everyone.

    python -m benchmarks.als_job DATASET THREADS

It reads the warehouse through recsys, and writes nothing.
"""

import sys

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.datasets import dataset

if __name__ == "__main__":
    plays, threads = csr_matrix(dataset(sys.argv[1]).listens), int(sys.argv[2])
    plays.data = np.log1p(plays.data)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(128, 60, 10, iterations=15, num_threads=threads)
        model.fit(plays, show_progress=False)
    with threadpool_limits(threads, "blas"):
        for first in range(0, plays.shape[0], 1000):
            users = np.arange(first, min(first + 1000, plays.shape[0]))
            model.recommend(users, plays[users], N=20)
