"""Kills and outages in the middle of a fetch and of a publish."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from recsys.errors import RecsysError
from recsys.releases.sql_sink.changes import ReleaseRows
from tests.connections.servers import Database
from tests.connections.test_publishing import LISTS, in_step
from tests.connections.test_query_sources import configure
from tests.processes import run_python

# Runs the command line. It dies by SIGKILL at its nth call of a function that talks to a database,
# and otherwise prints how many there were.
DYING = """
import atexit, os, signal, sys
point, calls = int(sys.argv.pop(1)), 0
def count(frame, event, _):
    global calls
    if frame.f_code.co_name in ("run", "_run", "_copy", "commit", "run_named", "_insert"):
        calls += "recsys" in frame.f_globals["__name__"]
        if calls == point:
            os.kill(os.getpid(), signal.SIGKILL)
atexit.register(lambda: print(calls, file=sys.stderr))
from recsys.cli.main import main
sys.settrace(count)
main()
"""


def dying(project, point, *arguments):
    return run_python("-c", DYING, point, *arguments, cwd=project.folder)


def seeded_points(project, *arguments):
    """One in each third of a whole command, which this runs."""
    whole = dying(project, -1, *arguments)
    assert whole.returncode == 0, whole.stderr
    third, seeded = int(whole.stderr.split()[-1]) // 3, random.Random(14)
    return [part * third + seeded.randint(1, third) for part in range(3)]


def test_a_killed_publish_leaves_the_old_release_and_nothing_else(app, released):
    publish = "publish", "--set", f"publish.url={app.url}"
    released.api(publish__url=app.url).publish()
    released.api().rollback(1)
    for point in seeded_points(released, *publish):
        before, tables = sorted(app(LISTS)), app.tables()
        released.api().rollback(3 - released.live())
        assert dying(released, point, *publish).returncode == -signal.SIGKILL
        assert (sorted(app(LISTS)), app.tables()) == (before, tables) or in_step(released, app)
        released.api(publish__url=app.url).publish()
        assert in_step(released, app)


def use_log(project, app, query="SELECT * FROM log"):
    """Two sources of one table. Returns a function that adds a row to it."""
    app("CREATE TABLE log (id serial, user_id text, artist_id text, play_count integer)")
    source = {"url": app.url, "query": query, "since_column": "id"}
    plays = "SELECT id, user_id, artist_id, DATE '2025-01-01' AS played_at FROM log"
    configure(
        project,
        plays=source | {"table": "plays", "query": plays},
        listens=source | {"table": "listens", "mode": "add"},
    )
    return lambda: app("INSERT INTO log VALUES (DEFAULT, 'u', 'a', 1)")


def totals(project):
    return project.warehouse("SELECT (SELECT count(*) FROM plays), sum(play_count) FROM listens")[0]


def test_a_killed_fetch_loses_and_doubles_nothing(pg, empty):
    add_row = use_log(empty, pg)
    add_row()
    empty.api().fetch()
    add_row()
    for rows, point in enumerate(seeded_points(empty, "fetch"), 3):
        add_row()
        assert dying(empty, point, "fetch").returncode == -signal.SIGKILL
        assert totals(empty) == (rows - 1, rows - 1)
        empty.api().fetch()
        assert totals(empty) == (rows, rows)


def test_the_server_stops_during_a_publish(own_server, released, monkeypatch):
    app = Database(own_server.url).create()
    api = released.api(publish__url=app.url)
    api.publish()
    before, tables, rows = sorted(app(LISTS)), app.tables(), ReleaseRows.rows

    def stop_in_the_lists(release, change):
        def batches():
            yield from reader
            if change.table.name == "recommendations":
                own_server.stop()

        reader = rows(release, change)
        return pa.RecordBatchReader.from_batches(reader.schema, batches())

    with monkeypatch.context() as patch:
        patch.setattr(ReleaseRows, "rows", stop_in_the_lists)
        with pytest.raises(RecsysError, match=r"127\.0\.0\.1"):
            api.rollback()
    own_server.start()
    assert (released.live(), sorted(app(LISTS)), app.tables()) == (1, before, tables)
    assert not api.status().healthy
    api.publish()
    assert in_step(released, app)


def test_the_server_stops_during_a_fetch(own_server, empty):
    app = Database(own_server.url).create()
    app("CREATE TABLE pause AS SELECT 30 AS seconds")
    slow = "(SELECT pg_sleep(seconds) FROM pause)::text AS slow"
    add_row = use_log(empty, app, f"SELECT *, {slow} FROM log")
    add_row()
    with ThreadPoolExecutor() as threads:
        fetch = threads.submit(empty.api().fetch)
        while not fetch.done() and not app(
            "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        ):
            time.sleep(0.02)
        own_server.stop()
        failure = fetch.exception()
    own_server.start()
    assert isinstance(failure, RecsysError)
    assert "the source listens" in str(failure)
    assert totals(empty) == (0, None)
    app("UPDATE pause SET seconds = 0")
    empty.api().fetch()
    assert totals(empty) == (1, 1)
