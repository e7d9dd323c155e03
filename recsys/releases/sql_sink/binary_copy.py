"""Encodes rows in the binary format of PostgreSQL's COPY, which it reads twice as fast as CSV.

A row is its number of fields in 2 bytes, then each field's length in 4 bytes (−1 for null) and its
bytes. Numbers are big-endian, and a time counts microseconds from the year 2000.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"
_EPOCH = np.datetime64("2000-01-01", "us")


def encode(batch: pa.RecordBatch) -> memoryview:
    """Columns may be text, whole numbers, floats, Booleans and times."""
    pieces = [_big_endian(np.full(batch.num_rows, batch.num_columns, np.int16))]
    for cells in batch.columns:
        values = cells.view(pa.binary()) if pa.types.is_string(cells.type) else _numbers(cells)
        lengths = pc.binary_length(values).fill_null(-1)
        pieces += [_big_endian(lengths.to_numpy()), values]
    rows = pc.binary_join_element_wise(*pieces, b"", null_handling="replace")
    return memoryview(rows.buffers()[2])[: rows.total_values_length]


def _numbers(cells: pa.Array) -> pa.Array:
    numbers = cells.fill_null(pa.scalar(0).cast(cells.type)).to_numpy(zero_copy_only=False)
    if pa.types.is_timestamp(cells.type):
        numbers = (numbers - _EPOCH).astype(np.int64)
    encoded = _big_endian(numbers)
    return pc.if_else(cells.is_valid(), encoded, None) if cells.null_count else encoded


def _big_endian(numbers: NDArray[np.generic]) -> pa.Array:
    data = pa.py_buffer(numbers.astype(numbers.dtype.newbyteorder(">")).view(np.uint8))
    offsets = pa.py_buffer(np.arange(len(numbers) + 1, dtype=np.int32) * numbers.itemsize)
    return pa.Array.from_buffers(pa.binary(), len(numbers), [None, offsets, data])
