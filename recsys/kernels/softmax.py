"""The part of the reranker's training step that lies between its two matrix products."""

import numpy as np

from recsys.data.sparse import Array
from recsys.kernels.compiler import kernel


def backpropagate(
    sums: Array, biases: Array, outputs: Array, hits: Array, sizes: Array, hit_weight: float
) -> tuple[Array, Array]:
    """Of the cross-entropy between each list's softmax and its hits, averaged over the lists.

    `sums` is units × candidates: the hidden layer's inputs, less the biases. It is overwritten with
    the gradient by those. Returns the gradients by the biases and by the output weights.

    A list with n hits counts √n times. In the softmax, a hit counts for `hit_weight` of a miss.
    """
    scores, gradients = np.zeros(len(hits), np.float32), np.empty((2, len(biases)), np.float32)
    _activate(sums, biases, outputs, sizes, scores)
    np.exp(scores, out=scores)
    _errors(scores, hits, sizes, np.float32(hit_weight))
    gradients[1] = sums @ scores
    _spread(sums, outputs, scores)
    gradients[0] = sums.sum(axis=1)
    return gradients[0], gradients[1]


@kernel
def _activate(sums: Array, biases: Array, outputs: Array, sizes: Array, scores: Array) -> None:
    """Turn `sums` into activations, and score each candidate against the best of its list."""
    for unit in range(len(sums)):
        own, bias, weight = sums[unit], biases[unit], outputs[unit]
        for i in range(np.uint64(len(scores))):
            own[i] = max(own[i] + bias, np.float32(0))
            scores[i] += weight * own[i]
    start = 0
    for size in sizes:
        listed, best = scores[start : start + size], scores[start]
        for score in listed:
            best = max(best, score)
        for i in range(np.uint64(size)):
            listed[i] -= best
        start += size


@kernel
def _errors(odds: Array, hits: Array, sizes: Array, hit_weight: np.float32) -> None:
    """Replace the odds by the gradient by the scores."""
    start = 0
    for size in sizes:
        listed, held = odds[start : start + size], hits[start : start + size]
        total = found = np.float32(0)
        for i in range(np.uint64(size)):
            listed[i] *= hit_weight if held[i] else np.float32(1)
            total, found = total + listed[i], found + np.float32(held[i])
        weight = np.sqrt(found) / np.float32(len(sizes))
        for i in range(np.uint64(size)):
            listed[i] = (listed[i] / total - np.float32(held[i]) / found) * weight
        start += size


@kernel
def _spread(active: Array, outputs: Array, errors: Array) -> None:
    for unit in range(len(active)):
        own, weight = active[unit], outputs[unit]
        for i in range(np.uint64(len(errors))):
            own[i] = errors[i] * weight * np.float32(own[i] > 0)
