"""Pulls the inputs that have no field of their own in a `Dataset`, as their declarations say.

It needs the temporary tables `user_positions` and `artist_positions`, in which an alias has its
artist's position.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.bundled_files import named_sql
from recsys.data.inputs import Table
from recsys.data.inputs.declaration import ARTIST_COLUMNS, USER_COLUMNS
from recsys.data.sparse import Array, Matrix, from_counts, keep_entries, with_values
from recsys.warehouse.database import Connection, scalar
from recsys.warehouse.table_files import identifier

BATCH_ROWS = 1 << 18
NO_ID = -1
"""The position of an empty id, such as the user of a row that is for everyone."""


class UnlistedIds(Exception):
    """A table of pairs has an id with no position, so the pull must search them all for ids."""


def check_listed(db: Connection, table: str) -> None:
    for kind in "user", "artist":
        unlisted = f"FROM {table} ANTI JOIN {kind}_positions ON id = {kind}_id"
        if scalar(db, f"SELECT EXISTS ({unlisted})"):
            raise UnlistedIds


def pull_matrices(db: Connection, table: Table, shape: tuple[int, int]) -> dict[str, Matrix]:
    """DuckDB aggregates the rows, so memory follows the number of pairs and not of rows."""
    values = ", ".join(table.matrices.values())
    sql = named_sql("pull/aggregates").format(table=table.name, values=values)
    return as_matrices(db, sql, list(table.matrices), shape)


def as_matrices(
    db: Connection, query: str, names: Sequence[str], shape: tuple[int, int]
) -> dict[str, Matrix]:
    """From one row for each pair: a user's position, an artist's, and a value for each name.

    A null is no entry. Matrices with the same entries share their index arrays. The rows are read
    in order and in batches, so little is held besides the matrices.
    """
    aliases = [f"value_{number}" for number in range(len(names))]
    values = ", ".join(f"try_cast({alias} AS FLOAT)" for alias in aliases)
    sql = f"""
        SELECT user, artist, {values} FROM ({query}) AS pairs(user, artist, {", ".join(aliases)})
        ORDER BY user, artist"""
    counts, artists = np.zeros(shape[0], np.int64), bytearray()
    filled, entries = [bytearray() for _ in names], [bytearray() for _ in names]
    for batch in db.sql(sql).to_arrow_reader(BATCH_ROWS):
        users, columns, *cells = (part.to_numpy(zero_copy_only=False) for part in batch.columns)
        counts += np.bincount(users, minlength=shape[0])
        artists += columns.data
        for is_filled, kept, cell in zip(filled, entries, cells, strict=True):
            known = np.isfinite(cell)  # a null has become NaN
            is_filled += known.data
            kept += cell[known].data
    indices = np.frombuffer(artists, np.int32)
    pairs = from_counts(counts, indices, np.ones(len(indices), np.bool_), shape[1])
    patterns: list[tuple[bytearray, Matrix]] = []
    matrices = {}
    for name, is_filled, kept in zip(names, filled, entries, strict=True):
        pattern = next((matrix for flags, matrix in patterns if flags == is_filled), None)
        if pattern is None:
            pattern = keep_entries(pairs, np.frombuffer(is_filled, np.bool_))
            patterns.append((is_filled, pattern))
        matrices[name] = with_values(pattern, np.frombuffer(kept, np.float32))
    return matrices


def pull_columns(db: Connection, table: Table) -> dict[str, Array]:
    """The table's rows in sorted order, less those with an id that has no position.

    Ids become int32 positions. Numbers, and times as seconds since 1970, become float64 with NaN
    for a null. Text becomes objects, with None for a null.
    """
    rows = with_positions(db, table.query or f"FROM {table.name}")
    if not table.query and table.kind != "event":
        merged = [
            f"{table.values[c.name].stored.format(c.name)} AS {c.name}"
            if c.name in table.values
            else c.name
            for c in table.stored
        ]
        rows = f"SELECT {', '.join(merged)} FROM (SELECT *, true AS is_latest FROM ({rows}))"
        rows += " GROUP BY ALL"
    return as_columns(db, f"FROM ({rows}) ORDER BY ALL")


def as_columns(db: Connection, query: str) -> dict[str, Array]:
    """The rows of a query whose ids are positions, with the types that `pull_columns` gives."""
    found = db.sql(query).to_arrow_table()
    return {name: _as_array(name, found[name].combine_chunks()) for name in found.column_names}


def with_positions(db: Connection, query: str) -> str:
    """The query with positions for its ids, less the rows with an id that has none."""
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
