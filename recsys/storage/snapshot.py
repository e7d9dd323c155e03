"""Pulls the inputs as sparse matrices. This is where text ids become positions."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from recsys.arrays import Array, Dataset, Matrix, Rules, from_pairs
from recsys.bundled_files import named_sql
from recsys.storage.database import Connection, run_named, scalar
from recsys.storage.forgotten import forgotten_among

Entries = tuple[Array, Array, Array]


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

    def entries(query: str, kind: str = "artist") -> Entries:
        found = _entries(db, query, kind)
        if not complete and len(found[0]) != scalar(db, f"SELECT count(*) FROM ({query})"):
            raise _UnlistedIds
        return found

    merged_listens, merged_ratings = (
        named_sql("pull/merged_listens"),
        named_sql("pull/merged_ratings"),
    )
    has_plays = scalar(db, "SELECT count(*) FROM plays")
    # Each matrix is built while DuckDB fetches the next.
    with ThreadPoolExecutor(2) as builders:
        plain_listens = "SELECT user_id, artist_id, play_count FROM listens"
        listens = builders.submit(
            _matrix, entries(merged_listens if has_plays else plain_listens), shape
        )
        ratings = builders.submit(
            _matrix, entries("SELECT user_id, artist_id, rating FROM ratings"), shape
        )
        edges = entries(
            "SELECT user_id, friend_id, 1 FROM trust_edges WHERE user_id <> friend_id", "user"
        )
        trust = from_pairs(edges[0], edges[1], (len(users), len(users)))
    # Merging repeated pairs in SQL is slow, so it is done only where there proved to be some.
    matrices = [
        _matrix(entries(merged), shape)[0] if repeats else matrix
        for (matrix, repeats), merged in (
            (listens.result(), merged_listens),
            (ratings.result(), merged_ratings),
        )
    ]
    data = Dataset(matrices[0], matrices[1], trust, _rules(db, *shape))
    columns = users["id"], artists["artist_id"], artists["name"]
    user_column, artist_column, names = (column.combine_chunks() for column in columns)
    return Snapshot(data, user_column, artist_column, names, forgotten)


def _entries(db: Connection, query: str, kind: str, value_type: str = "FLOAT") -> Entries:
    sql = named_sql("pull/positions").format(entries=query, kind=kind, type=value_type)
    table = db.sql(sql).to_arrow_table()
    rows, columns, values = (column.to_numpy() for column in table.columns)
    return rows, columns, values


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
