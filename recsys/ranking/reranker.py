"""Learns from held-out rows to score candidates by their features.

The reranker is a neural network with one hidden layer, on the logarithms of the features. It is
trained to give each list's held-out candidates the most probability under a softmax over the list.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from recsys.data.sparse import Array, Matrix, divide, per_entry, row_of_entries, row_sums, values_at
from recsys.kernels.engine import Engine, row_blocks
from recsys.kernels.perceptron import compress, forward
from recsys.kernels.softmax import backpropagate
from recsys.ranking.features import ENTRIES_PER_USER

UNITS, MEMBERS = 16, 2
"""Several small networks are trained apart and averaged, which is steadier than one larger."""
STEPS, LISTS_PER_STEP = 600, 64
LEARNING_RATE, WHITENING_RIDGE = 0.03, 2
WEIGHT_DECAY = 1500
"""It is divided by the number of lists, so that little data gives a simpler network."""
MISSES_KEPT = 0.35
"""The share of the candidates that were not held out which training sees."""
FEWEST_HITS = 300
"""With fewer held-out rows among the candidates, the network would learn noise."""


class Examples(NamedTuple):
    """The candidates of some lists, of which each has at least one that was held out."""

    counts: Array
    """How many candidates each list has."""
    features: Array
    """Features × candidates."""
    hits: Array
    """Whether each candidate was held out."""
    weights: Array
    """How much each list counts in training."""


def gather_examples(
    describe: Callable[[Array], tuple[Matrix, Array]],
    users: Array,
    held: Matrix,
    seed: int,
    engine: Engine,
) -> list[Examples]:
    """`describe` gives the candidates and features of some of the users."""

    def gather(rows: Array) -> Examples:
        candidates, features = describe(rows)
        hits = values_at(held, rows[row_of_entries(candidates)], candidates.indices) != 0
        drawn = np.random.default_rng([seed, int(rows[0])]).random(len(hits)) < MISSES_KEPT
        kept = (hits | drawn) & per_entry(candidates, row_sums(candidates, hits, np.int64) > 0)
        counts = row_sums(candidates, kept, np.int64)
        counts, features = counts[counts > 0], features.compress(kept, axis=1)
        return Examples(counts, features, hits[kept], np.ones(len(counts)))

    return list(engine.local().map(gather, row_blocks(users, ENTRIES_PER_USER)))


@dataclass(frozen=True)
class Reranker:
    scales: Array
    """For each feature, one over its mean size: it is linear below that, and logarithmic above."""
    means: Array
    """Of the logarithms in training."""
    hidden: Array
    """Units × features."""
    biases: Array
    outputs: Array

    @staticmethod
    def learn(
        examples: Sequence[Examples], seed: int, engine: Engine, related: Sequence[Examples] = ()
    ) -> "Reranker | None":
        """None if there is too little to learn from.

        `related` are examples of a similar task. An extra input marks them in training, so that
        the network takes from them what the two tasks share.
        """
        if sum(int(block.hits.sum()) for block in examples) < FEWEST_HITS:
            return None
        parts = list(zip(*examples, *related, strict=True))
        tables, (counts, hits, weights) = parts.pop(1), map(np.concatenate, parts)
        features = np.empty((len(tables[0]) + 1, len(hits)), np.float32)
        np.concatenate(tables, axis=1, out=features[:-1])
        features[-1] = np.arange(len(hits)) >= sum(len(block.hits) for block in examples)
        sizes = np.array([(np.count_nonzero(row != 0), np.abs(row).sum()) for row in features])
        scales = divide(*sizes.T).astype(np.float32)
        compress(features, scales)
        means = features.mean(axis=1)
        features -= means[:, None]
        whitening = _whitening(features)
        inputs = features.T @ whitening
        members = engine.local().map(
            partial(_train, Examples(counts, inputs, hits, weights)),
            [[seed, each] for each in range(MEMBERS)],
        )
        hidden, biases, outputs = (np.concatenate(parts) for parts in zip(*members, strict=True))
        hidden = hidden @ whitening.T
        return Reranker(
            scales[:-1], means[:-1], hidden[:, :-1], biases - hidden @ means, outputs / MEMBERS
        )

    def score(self, features: Array) -> Array:
        """The log-probability, up to a constant for each list, that a candidate is taken up.

        It overwrites `features`.
        """
        compress(features, self.scales)
        return forward(features, self.hidden, self.biases, self.outputs)

    def shares(self, features: Array) -> Array:
        """Each feature's part of one candidate's score, and last the score of a mean candidate.

        The parts are integrated gradients (Sundararajan et al., 2017), which sum exactly.
        """
        inputs = np.array(features[:, None], np.float32)
        compress(inputs, self.scales)
        change = inputs[:, 0].astype(np.float64) - self.means
        before = self.hidden.astype(np.float64) @ self.means + self.biases
        after = before + self.hidden @ change
        slopes = divide(np.maximum(after, 0) - np.maximum(before, 0), after - before)
        return np.append(
            (self.outputs * slopes) @ self.hidden * change, self.outputs @ np.maximum(before, 0)
        )


def _whitening(centered: Array) -> Array:
    """A map that decorrelates the features, which makes gradient descent converge far sooner."""
    covariance = (centered @ centered.T).astype(np.float64) / centered.shape[1]
    spreads = np.sqrt(covariance.diagonal()) + 0.05
    variances, directions = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    whitening = (directions * (variances + WHITENING_RIDGE) ** -0.5) @ directions.T
    return (whitening / spreads[:, None]).astype(np.float32)


def _train(examples: Examples, seed: Sequence[int]) -> list[Array]:
    """AdamW on batches of whole lists, with a learning rate that falls to 0."""
    random, (counts, inputs, hits, importance) = np.random.default_rng(seed), examples
    width, firsts = inputs.shape[1], np.cumsum(counts) - counts
    weights = np.zeros((width + 2) * UNITS, np.float32)  # in one array, for one update a step
    biases, outputs, hidden = np.split(weights, [UNITS, 2 * UNITS])
    hidden = hidden.reshape(UNITS, width)
    hidden[:] = random.standard_normal((UNITS, width)) * 0.3 / width**0.5
    biases[:], outputs[:] = 0.5, np.resize([1, -1], UNITS) * 0.5 / UNITS**0.5
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    batches = random.choice(len(counts), (STEPS, LISTS_PER_STEP), p=importance / importance.sum())
    decay = WEIGHT_DECAY * float(np.square(importance).sum() / importance.sum() ** 2)
    for step, lists in enumerate(batches, start=1):
        sizes = counts[lists]
        ends = np.cumsum(sizes)
        rows = np.arange(ends[-1]) + np.repeat(firsts[lists] + sizes - ends, sizes)
        batch = inputs.take(rows, axis=0)
        sums = hidden @ batch.T
        # Each miss that was kept stands for those that were not.
        last_layer = backpropagate(sums, biases, outputs, hits[rows], sizes, MISSES_KEPT)
        gradient = np.concatenate([*last_layer, (sums @ batch).ravel()])
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        unbiased = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        rate = LEARNING_RATE * min(step / 20, 1 - step / (STEPS + 1))
        weights -= rate * (unbiased + min(decay, 10) * weights)
    return [hidden, biases, outputs]
