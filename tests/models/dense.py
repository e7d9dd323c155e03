"""Seeded sparse inputs, and the slow, obvious way to rank them."""

import numpy as np
from scipy.sparse import csr_array


def random_entries(random, shape, values=(1, 2, 3, 4, 5)):
    """A dense array with NaN for gaps. It has ties, and empty rows and columns."""
    density = (
        random.random((shape[0], 1)) ** 2 * random.random(shape[1]) * random.choice([0.1, 1, 3])
    )
    return np.where(random.random(shape) < density, random.choice(values, shape), np.nan)


def sparse(entries):
    rows, columns = np.nonzero(~np.isnan(entries))
    where = rows.astype(np.int32), columns.astype(np.int32)
    return csr_array((entries[rows, columns].astype(np.float32), where), shape=entries.shape)


def expected_lists(scores, eligible, k):
    lists = []
    for row, able in zip(scores.astype(np.float32), eligible, strict=True):
        columns = sorted(np.flatnonzero(able), key=lambda column: (-row[column], column))[:k]
        lists.append([(column, row[column]) for column in columns])
    return lists


def lists_of(top):
    pairs = iter(zip(top.columns, top.scores, strict=True))
    return [[next(pairs) for _ in range(count)] for count in top.counts]


def assert_ranks_like(top, scores, eligible, k, tolerance=1e-5):
    """Allows for rounding: the same value in each place, at a column that has that value."""
    wanted = expected_lists(scores, eligible, k)
    for row, (found, expected) in enumerate(zip(lists_of(top), wanted, strict=True)):
        columns, values = [c for c, _ in found], [s for _, s in found]
        assert len(set(columns)) == len(expected)
        assert eligible[row, columns].all()
        np.testing.assert_allclose(
            values, [s for _, s in expected], rtol=tolerance, atol=tolerance / 10
        )
        np.testing.assert_allclose(
            values, scores[row, columns], rtol=tolerance, atol=tolerance / 10
        )
