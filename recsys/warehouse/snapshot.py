"""Pulls the inputs as sparse matrices. This is where text ids become positions."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from recsys.bundled_files import named_sql
from recsys.data.dataset import Dataset, Rules
from recsys.data.sparse import Array, Matrix, from_pairs
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.forgotten import forgotten_among

Entries = tuple[Array, Array, Array]

LISTENS = "SELECT user_id, artist_id, play_count FROM listens"
RATINGS = "SELECT user_id, artist_id, rating FROM ratings"
TRUST = "SELECT user_id, friend_id, 1 FROM trust_edges WHERE user_id <> friend_id"
BATCH_ROWS = 1 << 18


@dataclass(frozen=True)
class Snapshot:
    data: Dataset
    user_ids: pa.Array
    artist_ids: pa.Array
    artist_names: pa.Array
    forgotten: list[str]
    """Erased users whom another program has inserted again; the matrices leave them out."""

    def ids(self, kind: str) -> pa.Array:
        return self.user_ids if kind == "user" else self.artist_ids


def pull(db: Connection) -> Snapshot:
    """One consistent snapshot. Repeated pairs, self-edges and unlisted ids are all coped with."""
    db.execute("SET preserve_insertion_order = false")
    try:
        # Ids are nearly always listed in users and artists, and searching for others takes time.
        return _pull(
            db, "SELECT user_id FROM users", "SELECT artist_id FROM artists", complete=False
        )
    except _UnlistedIds:
        return _pull(
            db, named_sql("pull/all_user_ids"), named_sql("pull/all_artist_ids"), complete=True
        )
    finally:
        db.execute("RESET preserve_insertion_order")


def times_of(db: Connection, snapshot: Snapshot) -> tuple[Array, Array]:
    """Seconds since 1970 for each stored listen and each stored rating, NaN where unknown.

    Call it on the connection that pulled the snapshot.
    """
    found = []
    for name, matrix in (
        ("listen_times", snapshot.data.listens),
        ("rating_times", snapshot.data.ratings),
    ):
        rows, columns, times = _entries(db, named_sql(f"pull/{name}"), "artist", "DOUBLE")
        found.append(csr_array((times, (rows, columns)), shape=matrix.shape).data)
    return found[0], found[1]


class _UnlistedIds(Exception):
    pass


def _pull(db: Connection, user_ids: str, artist_ids: str, complete: bool) -> Snapshot:
    forgotten = forgotten_among(db, user_ids)
    run_named(db, "pull/ids", {"forgotten": forgotten}, kind="user", ids=user_ids)
    run_named(db, "pull/ids", {"forgotten": []}, kind="artist", ids=artist_ids)
    users = db.sql("SELECT id FROM user_positions ORDER BY position").to_arrow_table()
    artists = db.sql(named_sql("pull/artist_names")).to_arrow_table()
    shape = (len(users), len(artists))

    entries = partial(_entries, db, strict=not complete)
    merged_listens, merged_ratings = map(named_sql, ("pull/merged_listens", "pull/merged_ratings"))
    has_plays = scalar(db, "SELECT count(*) FROM plays")
    # Each matrix is built while DuckDB fetches the next.
    with ThreadPoolExecutor(2) as builders:
        listens = builders.submit(_matrix, entries(merged_listens if has_plays else LISTENS), shape)
        ratings = builders.submit(_matrix, entries(RATINGS), shape)
        trust = from_pairs(*entries(TRUST, "user")[:2], (len(users), len(users)))
    # Merging repeated pairs in SQL is slow, so it is done only where there proved to be some.
    built = {merged_listens: listens.result(), merged_ratings: ratings.result()}
    matrices = [
        _matrix(entries(merged), shape)[0] if repeats else matrix
        for merged, (matrix, repeats) in built.items()
    ]
    data = Dataset(matrices[0], matrices[1], trust, _rules(db, *shape))
    columns = users["id"], artists["artist_id"], artists["name"]
    user_column, artist_column, names = (column.combine_chunks() for column in columns)
    return Snapshot(data, user_column, artist_column, names, forgotten)


def _entries(
    db: Connection,
    query: str,
    kind: str = "artist",
    value_type: str = "FLOAT",
    strict: bool = False,
) -> Entries:
    """The rows of `query` as positions and values. With `strict`, every id must have a position."""
    size, filled = scalar(db, f"SELECT count(*) FROM ({query})"), 0
    values = np.empty(size, np.float32 if value_type == "FLOAT" else np.float64)
    rows, columns = np.empty(size, np.int32), np.empty(size, np.int32)
    sql = named_sql("pull/positions").format(entries=query, kind=kind, type=value_type)
    for batch in db.sql(sql).to_arrow_reader(BATCH_ROWS):
        for array, part in zip((rows, columns, values), batch.columns, strict=True):
            array[filled : filled + len(batch)] = part.to_numpy(zero_copy_only=False)
        filled += len(batch)
    if strict and filled < size:
        raise _UnlistedIds
    return rows[:filled], columns[:filled], values[:filled]


def _matrix(entries: Entries, shape: tuple[int, int]) -> tuple[Matrix, bool]:
    """The matrix, and whether any pair was repeated."""
    rows, columns, values = entries
    matrix = csr_array((values, (rows, columns)), shape=shape)
    return matrix, matrix.nnz < len(rows)


def _rules(db: Connection, users: int, artists: int) -> Rules:
    def marked(kind: str, size: int, query: str) -> Array:
        found = db.sql(f"SELECT position FROM {kind}_positions WHERE id IN ({query})").fetchnumpy()
        marks = np.zeros(size, np.bool_)
        marks[found["position"]] = True
        return marks

    pairs = _entries(db, "SELECT user_id, artist_id, 1 FROM blocked_artists", "artist")
    left, right, _ = _entries(db, "SELECT user_id, friend_id, 1 FROM blocked_friends", "user")
    return Rules(
        marked("artist", artists, "SELECT artist_id FROM blocked_artists WHERE user_id IS NULL"),
        from_pairs(pairs[0], pairs[1], (users, artists)),
        marked("user", users, "SELECT user_id FROM blocked_friends WHERE friend_id IS NULL"),
        from_pairs(np.append(left, right), np.append(right, left), (users, users)),
    )
