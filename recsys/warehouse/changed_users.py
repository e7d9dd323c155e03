"""Tells whose rows have changed, and pulls the activity of those users alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from recsys.bundled_files import named_sql
from recsys.data.events import YEAR, Events
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.snapshot import LISTENS, RATINGS, SECONDS, Snapshot, pull
from recsys.warehouse.table_files import identifier

NARROWED = "listens", "plays", "ratings", "users", "artists"


def user_checksums(db: Connection) -> pa.Table:
    """`user_id` and `checksum`, for every user."""
    return db.sql(named_sql("refresh/user_checksums")).to_arrow_table().combine_chunks()


def pull_users(
    db: Connection, wanted: pa.Array, everyone: pa.Array, artists: pa.Array, since: int
) -> Snapshot:
    """A snapshot of all the ids, friendships and rules, with only the `wanted` users' activity.

    It has the `artists` too. `since` is the newest time that the models know.
    """
    with _narrowed(db, wanted, everyone, artists):
        snapshot = pull(db)
        data = snapshot.data
        listen_times = _with_recent(db, data.listen_times, LISTENS, since)
        rating_times = _with_recent(db, data.rating_times, RATINGS, since)
    data = replace(data, listen_times=listen_times, rating_times=rating_times)
    return replace(snapshot, data=data)


@contextmanager
def _narrowed(
    db: Connection, wanted: pa.Array, everyone: pa.Array, artists: pa.Array
) -> Iterator[None]:
    given = {
        "wanted_users": pa.table({"user_id": wanted}),
        "every_user": pa.table({"user_id": everyone}),
        "known_artists": pa.table({"artist_id": artists}),
    }
    for name, rows in given.items():
        db.register(name, rows)
    try:
        catalog = identifier(scalar(db, "SELECT current_database()"))
        run_named(db, "refresh/narrow", warehouse=f"{catalog}.main")
        yield
    finally:
        for name in NARROWED:
            db.execute(f"DROP TABLE IF EXISTS temp.main.{name}")
        for name in given:
            db.unregister(name)


def _with_recent(db: Connection, events: Events, query: str, since: int) -> Events:
    """With every event of the year after `since`.

    Among the rows of a few users who have just been active, the latest hours look like a bulk
    load, whose times `pull` leaves out.
    """
    recent = f"FROM ({query}) WHERE epoch(happened_at) BETWEEN {since + 1:d} AND {since + YEAR:d}"
    sql = named_sql("pull/positions").format(entries=recent, kind="artist", time=SECONDS)
    users, artists, values, times = db.sql(sql).fetchnumpy().values()
    earlier = events.keep((events.times <= since) | (events.times > since + YEAR))
    return Events(*map(np.append, earlier, (users, artists, times, values)))
