"""Reads inputs whose columns have names and types: Parquet, pandas and Arrow."""

import glob
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import pyarrow as pa

from recsys.errors import InputError
from recsys.importing import columns, limits
from recsys.importing.workspace import File, RawTable, Sample, Workspace
from recsys.warehouse.database import literal, scalar

_FRACTIONAL = ("float", "double", "decimal")
_NESTED = ("list", "array", "struct", "map")
_LONG = ("varchar", "blob", *_NESTED)


def read_parquet(work: Workspace, file: File) -> RawTable:
    import pyarrow.parquet as pq

    footer = pq.read_metadata(file.path)
    limits.check_columns(footer.num_columns)
    pages = sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))
    file.allowance.check(max(pages, 8 * footer.num_rows))
    relation = f"read_parquet({literal(glob.escape(str(file.path.absolute())))})"
    # A value that repeats is stored once, so the footer does not tell the size of the text.
    kinds = enumerate(work.db.sql(f"FROM {relation}").types, start=1)
    sizes = [f"coalesce(sum(strlen(#{n}::VARCHAR)), 0)" for n, kind in kinds if kind.id in _LONG]
    if total := ", ".join(sizes):
        file.allowance.spend(scalar(work.db, f"SELECT list_sum([{total}]) FROM {relation}"))
    return read_relation(work, file.name, relation)


def read_frame(work: Workspace, frame: Any) -> RawTable:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        limits.check_columns(frame.shape[1])
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        arrays = [_array(frame.iloc[:, column]) for column in range(frame.shape[1])]
        frame = pa.table(arrays, names=[str(name) for name in frame.columns])
    elif not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(f"expected a pandas or Arrow table, not {type(frame).__name__}.")
    stream, relation = pa.RecordBatchReader.from_stream(frame), work.new_name()
    if not (headings := stream.schema.names):
        raise InputError("it has no columns.")
    limits.check_columns(len(headings))
    work.db.register(relation, frame if isinstance(frame, pa.Table) else stream)
    if not isinstance(frame, pa.Table):  # a stream can be read only once
        work.db.execute(f"CREATE TABLE {relation}_rows AS FROM {relation}")
        relation += "_rows"
    return read_relation(work, "the table", relation, headings)


def read_relation(
    work: Workspace, name: str, relation: str, headings: Sequence[str] | None = None
) -> RawTable:
    rows = work.db.sql(f"FROM {relation}")
    headings = headings or rows.columns
    kinds = {f"c{column}": kind.id for column, kind in enumerate(rows.types)}
    cells = [f"{_as_text(kind, f'#{int(cell[1:]) + 1}')} AS {cell}" for cell, kind in kinds.items()]
    query = f"SELECT {', '.join(cells)} FROM {relation}"
    layout = columns.by_heading(work, headings, sample_of(work, query))
    used = {column: kinds.get(cell) for column, cell in layout.cells.items()}
    for column in (c for c in used if used[c] in _NESTED and c not in ("tags", "track")):
        raise InputError(f"the column for {column} holds lists or records. Flatten it.")
    is_typed = any(used.get(number) in _FRACTIONAL for number in ("play_count", "rating", "weight"))
    return RawTable(name, query, layout, has_typed_number=is_typed)


def sample_of(work: Workspace, query: str) -> Sample:
    return [[cell or "" for cell in row] for row in work.db.sql(f"{query} LIMIT 200").fetchall()]


def cell_text(value: object) -> str | None:
    """A Python value as the text that a clean file would hold."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        # A larger float has lost digits; its exponent is what tells the checks so.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.16e}"
    if isinstance(value, Decimal):
        return f"{value.normalize():f}" if len(value.as_tuple().digits) < 28 else f"{value:f}"
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    return str(value.tolist() if hasattr(value, "tolist") else value)


def _as_text(kind: str, column: str) -> str:
    if kind == "decimal":
        return rf"regexp_replace({column}::VARCHAR, '\.0*$', '')"
    if kind in _FRACTIONAL:
        return f"float_text({column}, {2**24 if kind == 'float' else 2**53})"
    if kind == "blob":
        return f"coalesce(try(decode({column})), {column}::VARCHAR)"
    return f"to_json({column})::VARCHAR" if kind in _NESTED else f"nullif({column}::VARCHAR, '')"


def _array(series: Any) -> pa.Array:
    """Arrow has no column of mixed types, nor of integers above 64 bits; text holds both."""
    if series.dtype != object:
        return pa.array(series, from_pandas=True)
    cells = zip(series, series.isna(), strict=True)
    return pa.array([None if absent else cell_text(cell) for cell, absent in cells], pa.string())
