"""Made-up releases, a way to publish them, and readers that poll."""

import threading
import time
from contextlib import contextmanager

import duckdb

from recsys.releases.sql_sink.changes import ReleaseRows
from recsys.releases.sql_sink.mirror import Publisher, mirror
from recsys.releases.sql_sink.postgres import Postgres
from recsys.releases.sql_sink.sqlite import Sqlite
from recsys.warehouse.remote import connect_to

OURS = Publisher("1", "/srv/music")


def release(number, users=100, extra=""):
    """Every row of the lists names its release."""
    return {
        "lists": f"""SELECT 'u' || (i // 5) AS user_id, (i % 5 + 1)::INTEGER AS rank,
                     {number}::FLOAT AS score {extra} FROM range({users * 5}) AS rows(i)""",
        "artists": "SELECT 'a' AS artist_id, 'Björk' AS name",
        "release": f"SELECT {number} AS run_id, TIMESTAMP '2025-01-02 03:04:05' AS published_at",
    }


def publish(app, tables, publisher=OURS, schema="recsys", **options):
    @contextmanager
    def open_release():
        with duckdb.connect() as db:
            for name, query in tables.items():
                db.execute(f"CREATE TABLE {name} AS {query}")
            yield ReleaseRows(db, tables)

    with connect_to(app.engine.url) as connection:
        target = Postgres(connection, schema, 5) if app.is_postgres else Sqlite(connection, 5)
        return mirror(target, open_release, publisher, **options)


@contextmanager
def polling(*readers):
    """Call each reader again and again in a thread of its own. Yields how long each call took."""
    stop, failures, seconds = threading.Event(), [], []

    def poll(read):
        while not stop.wait(0.005):
            start = time.monotonic()
            try:
                read()
            except Exception as error:
                failures.append(error)
            seconds.append(time.monotonic() - start)

    threads = [threading.Thread(target=poll, args=[read]) for read in readers]
    for thread in threads:
        thread.start()
    try:
        yield seconds
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not failures
    assert seconds
