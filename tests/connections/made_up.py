"""Made-up releases, a way to publish them, and readers that poll."""

import threading
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb

from recsys.releases.sql_sink.changes import describe
from recsys.releases.sql_sink.mirror import PublishRequest, mirror
from recsys.releases.sql_sink.postgres import open_postgres
from recsys.releases.sql_sink.sqlite import open_sqlite
from recsys.warehouse.remote import locate

KEYS = {"lists": ("user_id", "rank"), "artists": ("artist_id",)}


def release(number, users=100, extra=""):
    """Every row of the lists names its release."""
    return {
        "lists": f"""SELECT 'u' || (i // 5) AS user_id, (i % 5 + 1)::INTEGER AS rank,
                     {number}::FLOAT AS score {extra} FROM range({users * 5}) AS rows(i)""",
        "artists": "SELECT 'a' AS artist_id, 'Björk' AS name",
        "release": f"SELECT {number} AS run_id, TIMESTAMP '2025-01-02 03:04:05' AS published_at",
    }


def publish(app, tables, schema="recsys", folder="/srv/music", erasures=0, wait_ms=5000, **options):
    @contextmanager
    def open_release():
        with duckdb.connect() as db:
            for name, query in tables.items():
                db.execute(f"CREATE TABLE {name} AS {query}")
            yield db, [describe(db, name, KEYS.get(name, ())) for name in tables]

    url = locate(app.url, Path())
    if app.is_postgres:
        opened = open_postgres(url, schema, wait_ms)
    else:
        Path(url.database).touch()
        opened = open_sqlite(url, wait_ms, erasures)
    with opened as target:
        return mirror(target, open_release, PublishRequest("1", folder, **options))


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
