"""Random numbers that follow from keys, and so stay the same while other rows come and go."""

import numpy as np

from recsys.data.sparse import Array


def mixed(keys: Array, salt: int = 0) -> Array:
    """Keys as uint64, scrambled by the finaliser of SplitMix64."""
    bits = keys.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def uniform(keys: Array, salt: int = 0) -> Array:
    """A number in [0, 1) for each key."""
    return (mixed(keys, salt) >> np.uint64(11)) * 2.0**-53


def signs(keys: Array, count: int) -> Array:
    """For each key, a row of `count` numbers that are each 1 or −1."""
    words = np.column_stack([mixed(keys, salt) for salt in range(1, count // 64 + 2)])
    bits = np.unpackbits(words.astype("<u8").view(np.uint8), axis=1, count=count)
    return (2 * bits.view(np.int8) - 1).astype(np.float32)


def draw_seeds(count: int, random: np.random.Generator) -> Array:
    return random.integers(2**64, size=count, dtype=np.uint64)
