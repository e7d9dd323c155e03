"""Pulls the inputs as sparse matrices. This is where text ids become positions."""

import logging
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from recsys.bundled_files import named_sql
from recsys.data.dataset import Dataset
from recsys.data.events import UNKNOWN, Events
from recsys.data.exclusions import pack_bits
from recsys.data.inputs import data_tables, further_tables, ids_query
from recsys.data.plausible_times import implausible
from recsys.data.rules import Rules
from recsys.data.sparse import Array, Matrix, from_pairs, with_values
from recsys.warehouse.aliases import check_aliases
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.forgotten import forgotten_among
from recsys.warehouse.further_inputs import (
    BATCH_ROWS,
    UnlistedIds,
    check_listed,
    pull_columns,
    pull_matrices,
)
from recsys.warehouse.group_rules import GroupRules
from recsys.warehouse.in_force import BLOCKS, define_in_force
from recsys.warehouse.steering_inputs import pull_memberships, pull_steering
from recsys.warehouse.withheld import withheld_artists

log = logging.getLogger(__name__)

Entries = tuple[Array, ...]
"""Rows, columns and values, and times if they were asked for."""

LISTENS = """
    SELECT user_id, artist_id, play_count, last_played_at AS happened_at FROM listens
    UNION ALL SELECT user_id, artist_id, 1, played_at FROM plays
"""
RATINGS = "SELECT user_id, artist_id, rating, rated_at AS happened_at FROM ratings"
SECONDS = ", coalesce(try_cast(try(epoch_ms(happened_at)) // 1000 AS UINTEGER), 0)"
"""Since 1970. A time before that, or after 2105, counts as unknown."""
TRUST = "SELECT user_id, friend_id, 1 FROM trust_edges WHERE user_id <> friend_id"


class Ids(NamedTuple):
    """What the positions of users and of artists stand for."""

    users: pa.Array
    artists: pa.Array

    def of(self, kind: str) -> pa.Array:
        return self.users if kind == "user" else self.artists


@dataclass(frozen=True)
class Snapshot:
    data: Dataset
    user_ids: pa.Array
    artist_ids: pa.Array
    artist_names: pa.Array
    forgotten: list[str]
    """Erased users whom another program has inserted again; the matrices leave them out."""
    ignored_times: Array
    """The distinct times that were found implausible, whose rows count as having no time."""

    @property
    def ids(self) -> Ids:
        return Ids(self.user_ids, self.artist_ids)


def pull(
    db: Connection, ignored_times: Array | None = None, configured: Collection[str] = ()
) -> Snapshot:
    """One consistent snapshot. It merges aliases and repeated pairs, and takes in unlisted ids.

    A few users' rows cannot show which times are implausible, so a refresh passes the run's.
    `configured` has the names of the shelves and outside lists that the settings use.
    """
    pull_ids = partial(_pull, db, ignored_times, configured)
    check_aliases(db)
    define_in_force(db)
    db.execute("SET preserve_insertion_order = false")
    try:
        # Ids are nearly always listed in users and artists, and searching the large tables of
        # pairs for others takes time. Pulling those tables shows whether there are any.
        small = [t for t in data_tables() if not (t.partner and (t.parts or t.matrices))]
        return pull_ids(ids_query("user", small), ids_query("artist", small), complete=False)
    except UnlistedIds:
        return pull_ids(ids_query("user"), ids_query("artist"), complete=True)
    finally:
        db.execute("RESET preserve_insertion_order")


def _pull(
    db: Connection,
    ignored_times: Array | None,
    configured: Collection[str],
    user_ids: str,
    artist_ids: str,
    complete: bool,
) -> Snapshot:
    forgotten = forgotten_among(db, user_ids)
    run_named(db, "pull/ids", {"forgotten": forgotten}, kind="user", ids=user_ids)
    artist_ids = named_sql("pull/unaliased_ids").format(ids=artist_ids)
    run_named(db, "pull/ids", {"forgotten": []}, kind="artist", ids=artist_ids)
    users = db.sql(
        "SELECT id, hash(id) AS key FROM user_positions ORDER BY position"
    ).to_arrow_table()
    artists = db.sql(named_sql("pull/artist_names")).to_arrow_table()
    run_named(db, "pull/alias_positions")
    shape = (len(users), len(artists))
    groups, is_run = pull_memberships(db, len(users)), ignored_times is None
    matrices, tables = pull_steering(db, shape, groups, configured, not complete, is_run)

    entries = partial(_entries, db, strict=not complete)
    build = partial(_matrix, shape=shape, ignored=ignored_times)
    # Each matrix is built while DuckDB fetches the next.
    with ThreadPoolExecutor(2) as builders:
        listens = builders.submit(build, entries(LISTENS, timed=_has_times(db, LISTENS)))
        ratings = builders.submit(build, entries(RATINGS, timed=_has_times(db, RATINGS)))
        declaring, declared, _ = entries(TRUST, "user")
        trust = from_pairs(declaring, declared, (len(users), len(users)))
    (played, listen_times, ignored), (rated, rating_times, more) = (
        listens.result(),
        ratings.result(),
    )
    # Merging repeated ratings in SQL is slow, so it is done only where there proved to be some.
    if rated.nnz < scalar(db, "SELECT count(*) FROM ratings"):
        rated = build(entries(named_sql("pull/merged_ratings")))[0]
    tags, tag_names = _tags(db, len(artists))
    for table in further_tables():
        if table.matrices:
            if not complete and table.kind != "rule":
                check_listed(db, table.name)
            matrices |= pull_matrices(db, table, shape)
        if table.query or not table.matrices:
            tables[table.name] = pull_columns(db, table)
    data = Dataset(
        played,
        rated,
        trust,
        _rules(db, users["id"], artists["artist_id"]),
        listen_times,
        rating_times,
        tags,
        tag_names,
        _debuts(db, len(artists)),
        users["key"].to_numpy(),
        matrices,
        tables,
        *groups,
    )
    columns = users["id"], artists["artist_id"], artists["name"]
    user_column, artist_column, names = (column.combine_chunks() for column in columns)
    return Snapshot(data, user_column, artist_column, names, forgotten, np.union1d(ignored, more))


def _has_times(db: Connection, query: str) -> bool:
    return bool(scalar(db, f"SELECT EXISTS (FROM ({query}) WHERE happened_at IS NOT NULL)"))


def _entries(
    db: Connection, query: str, kind: str = "artist", timed: bool = False, strict: bool = False
) -> Entries:
    """The rows of `query` as positions and values. With `strict`, every id must have a position."""
    size, filled = scalar(db, f"SELECT count(*) FROM ({query})"), 0
    types = [np.int32, np.int32, np.float32, *([np.uint32] if timed else [])]
    arrays = [np.empty(size, each) for each in types]
    sql = named_sql("pull/positions").format(
        entries=query, kind=kind, time=SECONDS if timed else ""
    )
    for batch in db.sql(sql).to_arrow_reader(BATCH_ROWS):
        for array, part in zip(arrays, batch.columns, strict=True):
            array[filled : filled + len(batch)] = part.to_numpy(zero_copy_only=False)
        filled += len(batch)
    if strict and filled < size:
        raise UnlistedIds
    return tuple(array[:filled] for array in arrays)


def _matrix(
    entries: Entries, shape: tuple[int, int], ignored: Array | None
) -> tuple[Matrix, Events, Array]:
    """The matrix with repeated pairs summed, the rows with plausible times, and the other times."""
    rows, columns, values, *times = entries
    events = (
        Events(rows, columns, times[0], values).keep(times[0] != UNKNOWN)
        if times
        else Events.none()
    )
    # Past 2²⁴ a sum in float32 would round, and so depend on the order of the rows.
    exact = values.astype(np.float64) if values.max(initial=0) > 2**16 else values
    matrix = csr_array((exact, (rows, columns)), shape=shape)
    odd = implausible(events) if ignored is None else np.isin(events.times, ignored)
    return (
        with_values(matrix, matrix.data),
        events.keep(~odd).by_pair(),
        np.unique(events.times[odd]),
    )


def _tags(db: Connection, artists: int) -> tuple[Matrix | None, tuple[str, ...]]:
    found = db.sql(named_sql("pull/tags")).to_arrow_table()
    if not len(found):
        return None, ()
    names = found["tag"].unique().sort()
    where = found["position"].to_numpy(), pc.index_in(found["tag"], names).to_numpy()
    tags = csr_array((found["weight"].to_numpy(), where), shape=(artists, len(names)))
    return tags, tuple(names.to_pylist())


def _debuts(db: Connection, artists: int) -> Array | None:
    found = db.sql(named_sql("pull/debuts")).fetchnumpy()
    debuts = np.full(artists, np.nan)
    debuts[found["position"]] = found["seconds"]
    return debuts if len(found["position"]) else None


def _rules(db: Connection, user_ids: pa.ChunkedArray, artist_ids: pa.ChunkedArray) -> Rules:
    users, artists = len(user_ids), len(artist_ids)

    def marked(kind: str, size: int, query: str) -> Array:
        found = db.sql(f"SELECT position FROM {kind}_positions WHERE id IN ({query})").fetchnumpy()
        marks = np.zeros(size, np.bool_)
        marks[found["position"]] = True
        return marks

    pairs = _entries(db, f"SELECT user_id, artist_id, 1 FROM {BLOCKS}", "artist")
    left, right, _ = _entries(db, "SELECT user_id, friend_id, 1 FROM blocked_friends", "user")
    return Rules(
        marked("artist", artists, "SELECT artist_id FROM blocked_artists WHERE user_id IS NULL"),
        from_pairs(pairs[0], pairs[1], (users, artists)),
        marked("user", users, "SELECT user_id FROM blocked_friends WHERE friend_id IS NULL"),
        from_pairs(np.append(left, right), np.append(right, left), (users, users)),
        *_groups(db, user_ids, artist_ids),
        withheld=marked("artist", artists, withheld_artists(db)),
    )


def _groups(
    db: Connection, user_ids: pa.ChunkedArray, artist_ids: pa.ChunkedArray
) -> tuple[Matrix | None, Array | None]:
    """The members of each group that has rules, and the artists that are blocked for it."""
    rules = GroupRules.read(db)
    if not len(rules.names):
        return None, None
    if idle := [repr(tag) for (tag,) in run_named(db, "rules/idle_tags").fetchall()]:
        log.warning("group_blocks names tags that no artist has: %s.", ", ".join(idle[:10]))
    users = pc.index_in(rules.members["user_id"], user_ids).fill_null(-1).to_numpy()
    groups = rules.members["group_number"].to_numpy()[users >= 0]
    columns = pc.index_in(rules.blocked_artists["artist_id"], artist_ids).fill_null(-1).to_numpy()
    bits = []
    for rows in rules.rows_by_group():
        flags = np.zeros(len(artist_ids) + 1, np.bool_)  # the last is for unknown artists, at −1
        flags[columns[rows]] = True
        bits.append(pack_bits(flags[:-1]))
    return from_pairs(users[users >= 0], groups, (len(user_ids), len(bits))), np.array(bits)
