"""Reads inputs whose columns have names and types: Parquet, pandas and Arrow."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from recsys.errors import InputError
from recsys.importing import columns, histories
from recsys.importing.cell_text import cell_text
from recsys.importing.source import File, Layout, Source, Workspace
from recsys.warehouse.database import literal

_FRACTIONAL = ("float", "double", "decimal")
_NESTED = ("list", "array", "struct", "map")


def read_parquet(work: Workspace, file: File) -> Source:
    with file.path.open("rb") as content:
        content.seek(-4, 2)
        if content.read() != b"PAR1":
            raise InputError("the Parquet file is cut off. Fetch or export it again.")
    # DuckDB would take these letters in a file's name as a pattern.
    path = "".join(f"[{c}]" if c in "*?[" else c for c in str(file.path.absolute()))
    return read_relation(work, file.name, f"read_parquet({literal(path)})")


def read_frame(work: Workspace, frame: Any) -> Source:
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        arrays = [_array(frame.iloc[:, column]) for column in range(frame.shape[1])]
        table = pa.table(arrays, names=[str(name) for name in frame.columns])
    elif hasattr(frame, "__arrow_c_stream__"):
        table = pa.table(frame)
    else:
        raise InputError(f"expected a pandas or Arrow table, not {type(frame).__name__}.")
    if not table.num_columns:
        raise InputError("it has no columns.")
    relation = work.new_name()
    work.db.register(relation, table.rename_columns([f"c{c}" for c in range(table.num_columns)]))
    return read_relation(work, "the table", relation, table.column_names)


def read_relation(
    work: Workspace, name: str, relation: str, headings: Sequence[str] | None = None
) -> Source:
    rows = work.db.sql(f"FROM {relation}")
    headings = headings or rows.columns
    kinds = {f"c{column}": kind.id for column, kind in enumerate(rows.types)}
    cells = [
        f"{_as_text(kind, f'#{position}')} AS {cell}"
        for position, (cell, kind) in enumerate(kinds.items(), start=1)
    ]
    query = f"SELECT {', '.join(cells)} FROM {relation}"
    layout = layout_of(work, headings, query)
    for cell in layout.cells.values():
        if kinds.get(cell) in _NESTED:
            raise InputError(f"{headings[int(cell[1:])]!r} holds lists or records. Flatten it.")
    is_typed = kinds.get(layout.cells.get("value", "")) in _FRACTIONAL
    return Source(name, query, layout, has_typed_value=is_typed)


def layout_of(work: Workspace, headings: Sequence[str], query: str) -> Layout:
    rows = work.db.execute(f"{query} LIMIT 200").fetchall()
    sample = [[cell or "" for cell in row] for row in rows]
    history = histories.recognise_headings(work, headings)
    return history or columns.by_heading(work, headings, sample)


def _as_text(kind: str, column: str) -> str:
    if kind == "decimal":
        return rf"regexp_replace({column}::VARCHAR, '\.0*$', '')"
    if kind in _FRACTIONAL:
        return f"float_text({column}, {2**24 if kind == 'float' else 2**53})"
    if kind == "blob":
        return f"coalesce(try(decode({column})), {column}::VARCHAR)"
    return f"nullif({column}::VARCHAR, '')"


def _array(series: Any) -> pa.Array:
    """Arrow has no column of mixed types, nor of integers above 64 bits; text holds both."""
    if series.dtype != object:
        return pa.array(series, from_pandas=True)
    cells = zip(series, series.isna(), strict=True)
    return pa.array([None if absent else cell_text(cell) for cell, absent in cells], pa.string())
