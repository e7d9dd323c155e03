"""Compresses large arrays without loss.

An array is cut into chunks, and each chunk into planes: the first byte of every number, then the
second, and so on. Positions and scores vary little in their high bytes, so Zstandard makes those
planes small, and passes quickly over the others.
"""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from recsys.data.sparse import Array
from recsys.machine import thread_count

CHUNK = 1 << 18
"""In numbers. A chunk stays in the processor's cache while its planes are gathered."""


def pack(array: Array) -> pa.Array:
    """The compressed planes of each chunk in turn. A plane of zeros is empty."""
    numbers = np.ascontiguousarray(array).reshape(-1, 1).view(np.uint8)

    def planes(first: int) -> list[bytes]:
        chunk, codec = numbers[first : first + CHUNK], pa.Codec("zstd", 1)
        copies = map(np.ascontiguousarray, chunk.T)
        return [codec.compress(plane, asbytes=True) if plane.any() else b"" for plane in copies]

    with ThreadPoolExecutor(thread_count(0)) as threads:
        chunks = threads.map(planes, range(0, len(numbers), CHUNK))
        return pa.array([plane for chunk in chunks for plane in chunk], pa.large_binary())


def unpack(packed: pa.Array, dtype: str, size: int) -> Array:
    """A flat array of `size` numbers. It is read-only, like one that is mapped from a file."""
    array = np.zeros(size, dtype)
    numbers = array.reshape(-1, 1).view(np.uint8)

    def fill(place: int) -> None:
        chunk, codec = numbers[place * CHUNK : (place + 1) * CHUNK], pa.Codec("zstd")
        for byte, plane in enumerate(chunk.T, place * array.itemsize):
            if stored := packed[byte].as_buffer():
                plane[:] = np.frombuffer(codec.decompress(stored, len(chunk)), np.uint8)

    with ThreadPoolExecutor(thread_count(0)) as threads:
        list(threads.map(fill, range(math.ceil(size / CHUNK))))
    array.flags.writeable = False
    return array
