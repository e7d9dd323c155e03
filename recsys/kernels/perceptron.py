"""The inputs and the forward pass of the reranker, a neural network with one hidden layer.

Each candidate is computed by the same operations in the same order wherever it stands in a block,
which a BLAS product would not promise. So a user's list does not depend on who else is scored.
"""

import numpy as np

from recsys.data.sparse import Array
from recsys.kernels.accumulate import ONE, fixed
from recsys.kernels.compiler import kernel

TILE = 256
"""Candidates at a time: few enough that their inputs stay in the fastest cache."""
ONE_AS_BITS = np.float32(1).view(np.int32)


def compress(features: Array, scales: Array) -> None:
    """Replace each x in row f by `sign(x) · log2(1 + |x| · scales[f])`, to two decimals."""
    _compress(features, features.view(np.int32), fixed(scales, np.float32))


def relative_to_best(values: Array, starts: Array, counted: Array, out: Array) -> None:
    """Divide each list's values by its largest counted one; 0 if that is not positive."""
    _relative(
        fixed(values, np.float32),
        fixed(starts, np.int64).view(np.uint64),
        fixed(counted, np.bool_),
        out,
    )


def forward(inputs: Array, hidden: Array, biases: Array, outputs: Array) -> Array:
    """`outputs · relu(hidden @ inputs + biases)`, for inputs of features × candidates."""
    out = np.zeros(inputs.shape[1], np.float32)
    tile, sums = np.empty((len(inputs), TILE), np.float32), np.empty(TILE, np.float32)
    inputs, hidden, biases, outputs = (
        fixed(each, np.float32) for each in (inputs, hidden, biases, outputs)
    )
    _forward(inputs, hidden, biases, outputs, tile, sums, out)
    return out


@kernel
def _compress(values: Array, bits: Array, scales: Array) -> None:
    # A float's bits, read as an integer, are a piecewise linear logarithm. A parabola bends it.
    unit, bend = np.float32(2.0**-23), np.float32(0.346)
    for row in range(len(values)):
        own, own_bits, scale = values[row], bits[row], scales[row]
        for i in range(np.uint64(len(own))):
            own[i] = np.copysign(np.float32(1) + abs(own[i]) * scale, own[i])
        for i in range(np.uint64(len(own))):
            size = np.int32((own_bits[i] & 0x7FFFFFFF) - ONE_AS_BITS)
            fraction = np.float32(np.int32(size & 0x7FFFFF)) * unit
            logarithm = np.float32(size) * unit + bend * fraction * (np.float32(1) - fraction)
            own_bits[i] = np.int32(own_bits[i] & -0x80000000) | np.float32(logarithm).view(np.int32)


@kernel
def _relative(values: Array, starts: Array, counted: Array, out: Array) -> None:
    for row in range(np.uint64(len(starts) - 1)):
        best = np.float32(0)
        for i in range(starts[row], starts[row + ONE]):
            best = max(best, values[i] * np.float32(counted[i]))
        scale = np.float32(1) / best if best > 1e-20 else np.float32(0)
        for i in range(starts[row], starts[row + ONE]):
            out[i] = values[i] * scale


@kernel
def _forward(
    inputs: Array,
    hidden: Array,
    biases: Array,
    outputs: Array,
    tile: Array,
    sums: Array,
    out: Array,
) -> None:
    features, count = len(inputs), inputs.shape[1]
    for first in range(0, count, TILE):
        size = np.uint64(min(TILE, count - first))
        for f in range(features):
            source, target = inputs[f, first:], tile[f]
            for i in range(size):
                target[i] = source[i]
        total = out[first:]
        for unit in range(len(hidden)):
            w = hidden[unit]
            for i in range(size):
                sums[i] = biases[unit]
            for f in range(
                0, features - 3, 4
            ):  # four at a time spares loads and stores of the sums
                a, b, c, d = tile[f], tile[f + 1], tile[f + 2], tile[f + 3]
                wa, wb, wc, wd = w[f], w[f + 1], w[f + 2], w[f + 3]
                for i in range(size):
                    sums[i] += (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
            for f in range(features - features % 4, features):
                a, wa = tile[f], w[f]
                for i in range(size):
                    sums[i] += wa * a[i]
            weight = outputs[unit]
            for i in range(size):
                total[i] += weight * max(sums[i], np.float32(0))
