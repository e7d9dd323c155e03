"""Tells whose rows have changed, and pulls the activity of those users alone."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import pyarrow as pa

from recsys.bundled_files import named_sql
from recsys.data.inputs import INPUTS, Table, data_tables
from recsys.data.inputs.steering import IMPRESSIONS, OUTSIDE_LISTS
from recsys.data.inputs.tables import USERS
from recsys.data.sparse import Array
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.in_force import define_in_force, sum_impressions
from recsys.warehouse.snapshot import Snapshot, pull
from recsys.warehouse.table_files import identifier

_NUMBERED = (
    *("listens.user_id", "plays.user_id", "ratings.user_id"),
    *("trust_edges.user_id", "trust_edges.friend_id", "blocked_artists.user_id"),
    *("blocked_friends.user_id", "blocked_friends.friend_id", "user_groups.user_id"),
)
"""The checksums that releases store know these columns by number, from 1, and others by name."""


def user_checksums(db: Connection) -> pa.Table:
    """For every user: `user_id`, the `checksum` of all their rows, and that of their `activity`.

    A row with two users, such as a friendship, belongs to both.
    """
    define_in_force(db)
    sum_impressions(db)
    entries = " UNION ALL ".join(
        f"SELECT {owner.name}, {_row_hash(table, owner.name)}, {table.kind != 'rule'}, "
        f"{table.is_activity} FROM {table.name}"
        for table in INPUTS.values()
        if table is not IMPRESSIONS
        for owner in table.id_columns("user")
    )
    sql = named_sql("refresh/user_checksums").format(entries=entries)
    return db.sql(sql).to_arrow_table().combine_chunks()


def _row_hash(table: Table, owner: str) -> str:
    if table is USERS:  # a user's name changes nothing that they are shown
        return "NULL::UBIGINT"
    name = f"{table.name}.{owner}"
    label = str(_NUMBERED.index(name) + 1) if name in _NUMBERED else f"'{name}'"
    others = [column.name for column in table.stored if column.name != owner]
    return f"hash({', '.join([label, *others])})"


def pull_users(
    db: Connection,
    wanted: pa.Array,
    everyone: pa.Array,
    artists: pa.Array,
    ignored_times: Array,
    configured: Collection[str] = (),
) -> Snapshot:
    """A snapshot of all the ids, friendships and rules, with only the `wanted` users' activity.

    Their activity is their events and states that pair a user with an artist. The snapshot has
    the `artists` too. `ignored_times` are those of the last run.
    """
    with _narrowed(db, wanted, everyone, artists):
        return pull(db, ignored_times, configured)


@contextmanager
def _narrowed(
    db: Connection, wanted: pa.Array, everyone: pa.Array, artists: pa.Array
) -> Iterator[None]:
    given = {
        "wanted_users": pa.table({"user_id": wanted}),
        "every_user": pa.table({"user_id": everyone}),
        "known_artists": pa.table({"artist_id": artists}),
    }
    # The pull reads listens and ratings many times. For the rest, a view spares it a copy.
    narrowed = {
        table.name: "TABLE" if table.parts and table.is_activity else "VIEW"
        for table in (*data_tables(), OUTSIDE_LISTS)
        if table.partner == "artist_id" or table is OUTSIDE_LISTS
    }
    for name, rows in given.items():
        db.register(name, rows)
    try:
        warehouse = f"{identifier(scalar(db, 'SELECT current_database()'))}.main"
        run_named(db, "refresh/narrow", warehouse=warehouse)
        for name, form in narrowed.items():
            theirs = f"FROM {warehouse}.{name} WHERE user_id IN (FROM wanted_users)"
            if name == OUTSIDE_LISTS.name:
                theirs += " OR coalesce(user_id, '') = ''"
            columns = "*, rowid AS rowid" if form == "VIEW" else "*"  # feedback needs its order
            db.execute(f"CREATE TEMP {form} {name} AS SELECT {columns} {theirs}")
        yield
    finally:
        for name, form in (narrowed | {"users": "TABLE", "artists": "TABLE"}).items():
            db.execute(f"DROP {form} IF EXISTS temp.main.{name}")
        for name in given:
            db.unregister(name)
