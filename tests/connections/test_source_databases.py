"""What real databases hold, and how they are set up."""

import time
from datetime import datetime
from urllib.parse import quote
from uuid import UUID

import pytest

from recsys.errors import RecsysError
from recsys.sources import dialects, queries, ranges
from tests.connections.servers import run
from tests.connections.sourced import Sourced, day
from tests.connections.test_query_sources import configure


@pytest.mark.parametrize(
    "settings", [{}, {"since_column": "played_at"}, {"key": ["id"], "mode": "replace"}]
)
def test_a_bad_row_is_set_aside_until_it_is_fixed(pg, empty, settings):
    plays = Sourced(pg, empty, "plays", **settings)
    plays.add((1, "a", "x", day(1)), (2, None, "x", day(2)), (3, "c", "x", "infinity"))
    assert (plays.fetch(), plays.summary.rejected) == ([f"a x {day(1)}"], 2)
    plays.add((400, "d", "x", day(4)))
    assert len(plays.fetch()) == 2
    assert "app: 2 set aside" in empty.cli("status", expect=1).stdout  # nothing is published
    fixes = (
        "UPDATE t SET user_id = 'b' WHERE id = 2",
        f"UPDATE t SET played_at = '{day(3)}' WHERE id = 3",
    )
    assert plays.fetch(*fixes) == plays.in_app()
    assert empty.api().status().bad_source_rows is None
    assert not list(empty.folder.rglob("*rejects*"))


def test_a_row_that_turns_bad_keeps_its_former_self_and_a_null_key_is_bad(pg, empty):
    plays = Sourced(pg, empty, "plays", key=["id"], mode="replace")
    plays.add((1, "a", "x", day(1)), (None, "b", "x", day(1)))
    assert plays.fetch() == plays.fetch("UPDATE t SET user_id = NULL") == [f"a x {day(1)}"]
    assert plays.fetch("DELETE FROM t") == []


@pytest.mark.parametrize(("good", "bad", "fails"), [(1, 100, 0), (1, 101, 1), (10_100, 101, 0)])
def test_too_many_bad_rows_fail_the_fetch(pg, empty, good, bad, fails):
    plays = Sourced(pg, empty, "plays", since_column="id")
    pg(f"""INSERT INTO t SELECT 1, CASE WHEN n <= {good} THEN n END, 'x', '{day(1)}'
           FROM generate_series(1, {good + bad}) n""")
    if fails:
        with pytest.raises(RecsysError, match=r"(?s)101 bad rows.*over 1%") as refusal:
            plays.fetch()
        assert "--" not in str(refusal.value)
    assert len(plays.stored() if fails else plays.fetch()) == (0 if fails else good)


def test_a_late_commit_arrives_through_a_standby(primary, standby, empty):
    plays = Sourced(primary, empty, "plays", url=standby.url, since_column="id")
    plays.add((1, "first", "x", day(1)))
    with primary.connect("READ COMMITTED") as slow:
        run(slow, f"INSERT INTO t VALUES (2, 'slow', 'x', '{day(2)}')")
        plays.add((300, "quick", "x", day(3)))
        standby.catch_up()
        assert len(plays.fetch()) == 2
        slow.commit()
    primary("DELETE FROM t WHERE id = 1")
    standby.catch_up()
    assert [row.split()[0] for row in plays.fetch()] == ["first", "quick", "slow"]


@pytest.mark.parametrize("app", ["pg", "mariadb"], indirect=True)
def test_a_row_that_moves_during_a_fetch_counts_once(app, empty, monkeypatch):
    columns = "id varchar(9), user_id text, artist_id text, played_at timestamp NULL"
    plays = Sourced(app, empty, "plays", columns, key=["id"], since_column="played_at")
    plays.add(("a", "u", "x", day(1)))
    plays.fetch()
    plays.add(("b", "v", "x", day(2)))
    in_ranges = ranges.in_ranges

    def after_an_edit(*arguments):
        app(f"UPDATE t SET played_at = '{day(2)}'")
        return in_ranges(*arguments)

    monkeypatch.setattr(ranges, "in_ranges", after_an_edit)
    assert len(plays.fetch()) == 2
    assert plays.fetch() == plays.in_app()


@pytest.mark.parametrize(("play", "skips"), [(200_000, [1000, 5]), (200, [1, 29])])
def test_a_source_has_one_unit_of_duration(pg, empty, play, skips):
    columns = "id int, user_id text, artist_id text, played_at timestamp, duration int"
    plays = Sourced(pg, empty, "plays", columns, since_column="id")
    plays.columns = "user_id"
    for number, duration in enumerate([play, *skips, play]):
        plays.add((100 * number, f"u{number}", "x", day(1), duration))
        plays.fetch()
    assert plays.stored() == ["u0", "u3"]


def test_a_timeout_for_idle_transactions_ends_no_fetch(pg, empty, monkeypatch):
    plays = Sourced(pg, empty, "plays", since_column="id")
    plays.add((1, "u", "x", day(1)))
    pg(f"ALTER DATABASE {pg.engine.url.database} SET idle_in_transaction_session_timeout = 200")
    copy_rows, read_rows = queries.copy_rows, queries.read_rows

    def after_a_pause(*arguments):
        time.sleep(0.5)
        return copy_rows(*arguments)

    def with_no_transaction_open(*arguments):
        busy = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
        time.sleep(0.2)
        assert not pg(f"{busy} AND state ^@ 'idle in'")
        return read_rows(*arguments)

    monkeypatch.setattr(queries, "copy_rows", after_a_pause)
    monkeypatch.setattr(queries, "read_rows", with_no_transaction_open)
    assert plays.fetch() == plays.in_app()


@pytest.mark.parametrize("kind", ["genre[]", "citext[]", "label[]", "labels"])
def test_any_array_gives_a_tag_for_each_element(pg, empty, kind):
    pg("""CREATE EXTENSION citext; CREATE TYPE genre AS ENUM ('rock', 'free, jazz');
          CREATE DOMAIN label AS text; CREATE DOMAIN labels AS genre[]""")
    artists = Sourced(pg, empty, "artists", f"artist_id text, name text, tags {kind}")
    artists.add(("x", "X", '{rock,"free, jazz"}'))
    empty.api().fetch()
    assert empty.warehouse("SELECT tag FROM artist_tags ORDER BY 1") == [("free, jazz",), ("rock",)]


@pytest.mark.parametrize("settings", [{}, {"key": ["user_id"], "since_column": "played_at"}])
def test_mysql_gives_utc_and_the_text_of_a_uuid(mariadb, empty, settings):
    user = UUID("018f4e2a-0000-7c3b-9a55-ff00aa5c5c27")
    columns = "user_id binary(16), artist_id char(16), played_at timestamp"
    Sourced(mariadb, empty, "plays", columns, url=mariadb.url.replace("+pymysql", ""), **settings)
    mariadb("SET GLOBAL time_zone = '+05:00'")
    try:
        mariadb(f"INSERT INTO t VALUES (UNHEX('{user.hex}'), 'sixteen-letters!', '{day(1)}')")
        empty.api().fetch()
    finally:
        mariadb("SET GLOBAL time_zone = DEFAULT")
    assert empty.warehouse("FROM plays") == [
        (str(user), "sixteen-letters!", datetime(2025, 1, 1, 7))
    ]


@pytest.mark.parametrize(
    "place",
    [
        "{missing}:{port},127.0.0.1:{port}/postgres",
        "127.0.0.1:{port},127.0.0.1:{port}/postgres?target_session_attrs=read-write",
        "{folder}:{port}/postgres",
        "/postgres?host={folder}&port={port}",
        "/postgres?host={missing},127.0.0.1&port={port}",
    ],
)
def test_a_libpq_url_connects(own_server, empty, place):
    folder = quote(str(own_server.folder), safe="")
    place = place.format(port=own_server.port, folder=folder, missing=f"{folder}%2Fmissing")
    url = f"postgresql://recsys:{own_server.password}@{place}"
    configure(empty, app={"table": "users", "url": url, "query": "SELECT 'u' AS user_id"})
    assert empty.api().fetch()["app"].added == 1


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("uuid", "018f4e2a-0000-7c3b-9a55-ff00aa5c5c27", "f18f4e2a-0000-4c3b-9a55-ff00aa5c5c27"),
        ("text", "a%", "b"),
        ("numeric", "NaN", "1e15"),
        ("float8", "-Infinity", "1000.5"),
        ("date", "1960-01-01", "2025-01-01"),
        ("timestamptz", "infinity", "2025-01-01"),
        ("bigint", "-9000000000000000000", "9000000000000000000"),
    ],
)
def test_a_key_of_any_type_has_ranges(pg, empty, kind, first, second):
    columns = f"k {kind}, user_id text, artist_id text, rating int, extra json"
    ratings = Sourced(pg, empty, "ratings", columns, key=["k"], mode="replace")
    ratings.columns = "user_id, rating"
    ratings.add((first, "a", "x", 1, "{}"), (second, "b", "x", 2, None))
    ratings.fetch()
    for user in "ab":
        assert (
            ratings.fetch(f"UPDATE t SET rating = 5 WHERE user_id = '{user}'") == ratings.in_app()
        )
        assert ratings.summary.read == 1


def test_a_database_without_checksums_is_read_whole(sqlite, empty, monkeypatch):
    monkeypatch.setattr(queries, "dialect_for", dialects.Dialect)
    counts = Sourced(sqlite, empty, "listens", since_column="id", mode="add")
    for number in 1, 2:
        counts.add((100 * number, "u", "x", 1))
        assert (counts.fetch(), counts.summary.read) == ([f"u x {number}"], number)
