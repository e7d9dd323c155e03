"""The learned reranker, and its kernels."""

import numpy as np
import pytest

from recsys.kernels.engine import Engine
from recsys.kernels.perceptron import compress, forward
from recsys.kernels.softmax import backpropagate
from recsys.ranking.reranker import Examples, Reranker

LISTS, CANDIDATES = 5000, 20


def examples(seed):
    """The held-out candidate is the best by feature 0 in half of the lists, and else by feature 1.

    Feature 2 tells which, so no weighted sum of the features can find it.
    """
    random = np.random.default_rng(seed)
    features, which = random.random((4, LISTS, CANDIDATES), np.float32), np.arange(LISTS) % 2
    features[2] = which[:, None]
    decisive = features[which, np.arange(LISTS)]
    hits = decisive == decisive.max(axis=1, keepdims=True)
    return Examples(
        np.full(LISTS, CANDIDATES), features.reshape(4, -1), hits.ravel(), np.ones(LISTS)
    )


@pytest.fixture(scope="module")
def reranker():
    return Reranker.learn([examples(0)], 0, Engine(2))


def test_it_learns_how_features_interact(reranker):
    unseen = examples(1)
    best = reranker.score(unseen.features).reshape(LISTS, -1).argmax(axis=1)
    assert unseen.hits.reshape(LISTS, -1)[np.arange(LISTS), best].mean() > 0.6


def test_the_shares_of_a_score_sum_to_it(reranker):
    features = examples(1).features[:, :50]
    shares = np.array([reranker.shares(each) for each in features.T])
    np.testing.assert_allclose(shares.sum(axis=1), reranker.score(features.copy()), atol=1e-4)
    assert np.abs(shares[:, 3]).mean() < 0.1 * np.abs(shares[:, 0]).mean()


def test_too_few_hits_teach_nothing():
    few = examples(0)
    assert (
        Reranker.learn(
            [few._replace(hits=few.hits & (np.arange(len(few.hits)) < 2000))], 0, Engine()
        )
        is None
    )


@pytest.mark.parametrize("width", [1, 4, 7])
def test_the_kernels_match_numpy_wherever_a_candidate_stands(width):
    random = np.random.default_rng(width)
    raw = (random.normal(size=(width, 700)) * 10.0 ** random.integers(-3, 9, 700)).astype(
        np.float32
    )
    scales, inputs = random.random(width, np.float32), raw.copy()
    compress(inputs, scales)
    np.testing.assert_allclose(
        inputs, np.sign(raw) * np.log2(1 + np.abs(raw) * scales[:, None]), atol=0.01
    )
    hidden, biases, outputs = random.normal(size=(5, width)), *random.normal(size=(2, 5))
    scores = forward(inputs, hidden, biases, outputs)
    np.testing.assert_allclose(
        scores, outputs @ np.maximum(hidden @ inputs + biases[:, None], 0), atol=1e-4
    )
    np.testing.assert_array_equal(
        forward(inputs[:, 333:340], hidden, biases, outputs), scores[333:340]
    )


def test_the_gradients_match_finite_differences():
    random, sizes = np.random.default_rng(0), np.array([3, 5])
    sums, biases, outputs = (random.normal(size=shape) for shape in ((4, 8), 4, 4))
    hits = np.array([1, 0, 0, 0, 1, 1, 0, 0], bool)

    def loss():
        odds = np.exp(outputs @ np.maximum(sums + biases[:, None], 0)) * np.where(hits, 0.4, 1)
        lists = zip(np.split(odds, [3]), np.split(hits, [3]), strict=True)
        return np.mean([-np.log(o[h] / o.sum()).mean() * h.sum() ** 0.5 for o, h in lists])

    found = [each.astype(np.float32) for each in (sums, biases, outputs)]
    found[1:] = backpropagate(*found, hits, sizes, 0.4)
    for values, gradients in zip((sums, biases, outputs), found, strict=True):
        for place in np.ndindex(values.shape):
            before = loss()
            values[place] += 1e-6
            assert (loss() - before) / 1e-6 == pytest.approx(gradients[place], abs=1e-4)
