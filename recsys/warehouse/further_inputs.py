"""Pulls the inputs that have no field of their own in a `Dataset`, as their declarations say.

It needs the temporary tables `user_positions` and `artist_positions`, in which an alias has its
artist's position.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from recsys.bundled_files import named_sql
from recsys.data.inputs import Table
from recsys.data.inputs.declaration import ARTIST_COLUMNS, USER_COLUMNS
from recsys.data.sparse import Array, Matrix, with_values
from recsys.warehouse.database import Connection
from recsys.warehouse.table_files import identifier

NO_ID = -1
"""The position of an empty id, such as the user of a row that is for everyone."""


def pull_matrices(
    db: Connection, table: Table, shape: tuple[int, int]
) -> tuple[dict[str, Matrix], int]:
    """The table's matrices, and how many of its rows they cover.

    DuckDB aggregates the rows, so memory follows the number of pairs and not of rows.
    """
    values = ", ".join(f"try_cast({each} AS FLOAT)" for each in table.matrices.values())
    sql = named_sql("pull/aggregates").format(table=table.name, values=values)
    pairs = db.sql(sql).to_arrow_table()
    users, artists, row_counts, *columns = (column.to_numpy() for column in pairs.columns)
    matrices = {}
    for name, column in zip(table.matrices, columns, strict=True):
        known = np.isfinite(column)  # a null has become NaN
        matrix = csr_array((column[known], (users[known], artists[known])), shape=shape)
        matrices[name] = with_values(matrix, matrix.data)
    return matrices, int(row_counts.sum())


def pull_columns(db: Connection, table: Table) -> dict[str, Array]:
    """The table's rows in sorted order, less those with an id that has no position.

    Ids become int32 positions. Numbers, and times as seconds since 1970, become float64 with NaN
    for a null. Text becomes objects, with None for a null.
    """
    rows = _with_positions(db, table.query or f"FROM {table.name}")
    if not table.query and table.kind != "event":
        merged = [
            f"{table.values[c.name].stored.format(c.name)} AS {c.name}"
            if c.name in table.values
            else c.name
            for c in table.stored
        ]
        rows = f"SELECT {', '.join(merged)} FROM (SELECT *, true AS is_latest FROM ({rows}))"
        rows += " GROUP BY ALL"
    found = db.sql(f"FROM ({rows}) ORDER BY ALL").to_arrow_table()
    return {name: _as_array(name, found[name].combine_chunks()) for name in found.column_names}


def _with_positions(db: Connection, query: str) -> str:
    cells, joins, tests = [], [], ["true"]
    for name in db.sql(query).columns:
        cell = f"given.{identifier(name)}"
        if name in (*USER_COLUMNS, *ARTIST_COLUMNS):
            kind = "user" if name in USER_COLUMNS else "artist"
            joins.append(f"LEFT JOIN {kind}_positions of_{name} ON of_{name}.id = {cell}")
            tests.append(f"({cell} IS NULL OR of_{name}.id IS NOT NULL)")
            cell = f"coalesce(of_{name}.position, {NO_ID})"
        cells.append(f"{cell} AS {identifier(name)}")
    return f"""
        SELECT {", ".join(cells)} FROM ({query}) given {" ".join(joins)}
        WHERE {" AND ".join(tests)}"""


def _as_array(name: str, column: pa.Array) -> Array:
    if name in (*USER_COLUMNS, *ARTIST_COLUMNS):
        return np.asarray(column, np.int32)
    if pa.types.is_string(column.type):
        # Equal texts share one object, so a long column costs eight bytes a row.
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        texts: Array = np.array(encoded.dictionary.to_pylist(), object)
        return texts.take(np.asarray(encoded.indices))
    if pa.types.is_timestamp(column.type):
        return np.asarray(column.cast(pa.timestamp("us")).cast(pa.int64()), np.float64) / 1e6
    return np.asarray(column.cast(pa.float64(), safe=False))
