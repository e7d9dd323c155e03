"""Fetching queries from PostgreSQL and SQLite."""

import random
from collections import Counter

import pytest
import tomlkit

from recsys.errors import RecsysError
from recsys.sources import fetching, pulling
from tests.connections.servers import run

PLAYS = "SELECT user_id, artist_id, played_at FROM plays"
LISTENS = "SELECT user_id, artist_id, play_count FROM listens"
NOON = "'2025-01-01 12:00:00'"


def configure(project, **sources):
    document = tomlkit.parse(project.config.path.read_text())
    document["sources"] = sources
    project.config.path.write_text(tomlkit.dumps(document))


@pytest.fixture
def events(app, empty):
    """Makes the app's table `events` the one source."""
    app("""CREATE TABLE events (
        id integer, user_id text, artist_id text, play_count integer, played_at timestamp)""")

    def use(table="plays", name="events", **settings):
        columns = "id, user_id, artist_id, " + ("played_at" if table == "plays" else "play_count")
        query = f"SELECT {columns} FROM events WHERE user_id NOT LIKE ':x%' -- a comment\n;"
        configure(empty, **{name: {"table": table, "url": app.url, "query": query} | settings})

    return use


def add(app, *rows):
    app(f"INSERT INTO events VALUES {', '.join(f'({row})' for row in rows)}")


@pytest.mark.parametrize("table", ["plays", "listens"])
def test_late_equal_null_and_identical_rows_each_count_once(app, empty, events, table):
    events(table, since_column="id", mode="add")
    seeded, expected, highest = random.Random(3), Counter(), 100
    for _ in range(7):
        for _ in range(seeded.randrange(8)):
            highest += seeded.choice([0, 0, 2])
            late = highest - seeded.randrange(20)
            since = seeded.choice([highest, highest, highest, late, "NULL"])
            user = seeded.choice("ab")
            add(app, f"{since}, '{user}', 'x', 1, {seeded.choice([NOON, 'NULL'])}")
            expected[user] += 1
        empty.api().fetch()
        count = "count(*)" if table == "plays" else "sum(play_count)"
        assert dict(empty.warehouse(f"SELECT user_id, {count} FROM {table} GROUP BY 1")) == expected


def test_only_the_ranges_that_changed_are_read(app, empty, events):
    events(since_column="id")
    add(app, *(f"{2 * n}, 'u{n}', 'a', 1, {NOON}" for n in range(50)))  # eight to a range
    assert empty.api().fetch()["events"].added == 50
    assert empty.api().fetch()["events"].read == 0
    add(app, f"200, 'new', 'a', 1, {NOON}")
    summary = empty.api().fetch()["events"]
    assert (summary.read, summary.added) == (1, 1)
    add(app, f"33, 'late', 'a', 1, {NOON}")
    app("UPDATE events SET artist_id = 'edited' WHERE id = 98")
    summary = empty.api().fetch()["events"]
    assert (summary.read, summary.added, summary.changed) == (9 + 2, 1, 1)
    assert len(empty.warehouse(PLAYS)) == 52


def test_a_late_commit_is_not_hidden_by_a_deletion(pg, empty):
    pg("CREATE TABLE log (id serial, user_id text, artist_id text, played_at timestamptz)")
    source = {"table": "plays", "url": pg.url, "query": "TABLE log", "since_column": "id"}
    configure(empty, log=source)
    insert = "INSERT INTO log VALUES (DEFAULT, '{}', 'a', '2025-01-01 14:00+02')".format
    pg(insert("first"))
    empty.api().fetch()
    with pg.connect("READ COMMITTED") as slow:
        run(slow, insert("slow"))
        pg(insert("quick"))
        empty.api().fetch()
        slow.commit()
    pg("DELETE FROM log WHERE user_id = 'first'")
    empty.api().fetch()
    found = empty.warehouse("SELECT user_id, hour(played_at) FROM plays ORDER BY 1")
    assert found == [("first", 12), ("quick", 12), ("slow", 12)]


def test_ratings_follow_their_time_of_update(app, empty):
    app('CREATE TABLE stars (user_id text, artist_id text, rating real, "Changed" timestamp)')
    source = {"table": "ratings", "query": "SELECT * FROM stars", "since_column": "Changed"}
    configure(empty, stars=source | {"url": app.url})
    app(f"INSERT INTO stars VALUES ('a', 'x', 1, {NOON}), ('b', 'x', 2, '2025-01-02 00:00:00')")
    empty.api().fetch()
    app("""UPDATE stars SET rating = 5, "Changed" = '2025-01-03 00:00:00' WHERE user_id = 'a'""")
    app("UPDATE stars SET rating = 4 WHERE user_id = 'b'")
    app("INSERT INTO stars VALUES ('late', 'x', 3, '2025-01-01 13:00:00')")
    empty.api().fetch()
    found = empty.warehouse("SELECT user_id, rating FROM ratings ORDER BY 1")
    assert found == [("a", 5), ("b", 4), ("late", 3)]


@pytest.mark.parametrize(("mode", "kept"), [("", [("b", "x", 2)]), ("replace", [])])
def test_a_whole_query_gives_totals(app, empty, events, mode, kept):
    events("listens", mode=mode)
    add(app, "1, 'a', 'x', 1, NULL", "2, 'b', 'x', 2, NULL")
    empty.api().fetch()
    app("UPDATE events SET play_count = 7")
    app("DELETE FROM events WHERE id = 2")
    empty.api().fetch()
    assert sorted(empty.warehouse(LISTENS)) == [("a", "x", 7), *kept]


@pytest.mark.parametrize("since_column", ["", "id", "played_at"])
def test_plays_imported_by_hand_are_not_doubled(app, empty, events, since_column):
    add(app, f"1, 'a', 'x', 1, {NOON}", f"2, 'a', 'x', 1, {NOON}")
    empty.api().import_query("plays", app.url, "SELECT user_id, artist_id, played_at FROM events")
    events(since_column=since_column)
    for _ in range(2):
        empty.api().fetch()
        assert len(empty.warehouse(PLAYS)) == 2


@pytest.mark.parametrize("app", ["sqlite"], indirect=True)
def test_editing_the_settings_adds_no_count_twice(app, empty, events):
    add(app, "1, 'a', 'x', 3, NULL", "1, 'b', 'x', 4, NULL")
    for changes in {}, {"query": "SELECT * FROM events"}, {}, {"name": "renamed"}:
        events("listens", mode="add", since_column="id", **changes)
        empty.api().fetch()
    events("listens", "renamed", mode="add", since_column="play_count")
    with pytest.raises(RecsysError, match="added twice"):
        empty.api().fetch()
    assert sorted(empty.warehouse(LISTENS)) == [("a", "x", 3), ("b", "x", 4)]
    empty.warehouse("DELETE FROM listens")
    empty.api().fetch("renamed", restart=True)
    assert sorted(empty.warehouse(LISTENS)) == [("a", "x", 3), ("b", "x", 4)]


@pytest.mark.parametrize("app", ["sqlite"], indirect=True)
def test_two_fetches_at_once_add_a_row_once(app, empty, events, monkeypatch):
    events("listens", mode="add", since_column="id")
    add(app, "1, 'a', 'x', 3, NULL")

    def overtaken(*arguments):
        pulled = pulling.pull(*arguments)
        monkeypatch.undo()
        empty.api().fetch()
        return pulled

    monkeypatch.setattr(fetching, "pull", overtaken)
    empty.api().fetch()
    assert empty.warehouse(LISTENS) == [("a", "x", 3)]


@pytest.mark.parametrize(
    "broken",
    [
        {"table": "users", "query": "SELECT * FROM missing"},
        {"table": "ratings", "query": "SELECT user_id, artist_id FROM events"},
        {"table": "users", "query": "SELECT user_id FROM events", "key": ["missing"]},
        {"table": "users", "query": "SELECT user_id FROM events", "since_column": "missing"},
        {"table": "nothing", "query": "SELECT user_id FROM events"},
        {"table": "users", "query": "SELECT 1", "url": "sqlite:///missing.sqlite"},
    ],
)
@pytest.mark.parametrize("app", ["sqlite"], indirect=True)
def test_sources_land_together_or_not_at_all(app, empty, events, broken):
    add(app, f"1, 'a', 'x', 3, {NOON}")
    good = {"table": "plays", "url": app.url, "query": f"SELECT id, {PLAYS[7:-5]} events"}
    configure(empty, good=good | {"since_column": "id"}, broken={"url": app.url} | broken)
    with pytest.raises(RecsysError, match="the source broken"):
        empty.api().fetch()
    assert empty.warehouse(PLAYS) == []
    assert empty.api().fetch("good")["good"].added == 1


def test_a_run_fetches_first_unless_told_not_to(sqlite, released):
    source = {"table": "ratings", "url": sqlite.url, "query": "SELECT * FROM stars"}
    sqlite("CREATE TABLE stars AS SELECT 'newcomer' AS user_id, '1' AS artist_id, 4 AS points")
    configure(released, stars=source)
    released.api().plan()
    assert released.json("run", "--no-fetch")[0]["stage"] == "pull"
    with pytest.raises(RecsysError, match="the source stars"):
        released.api().run()
    status, error = released.warehouse("SELECT status, error FROM runs ORDER BY run_id")[-1]
    assert (status, "stars" in error, "newcomer" in error) == ("failed", True, False)
    sqlite("ALTER TABLE stars RENAME points TO rating")
    released.api().run()
    assert "newcomer" in released.lists()


def test_fetched_blocks_take_effect_at_once(sqlite, released):
    sqlite(f"CREATE TABLE banned AS SELECT '{released.lists()['erase-me'][0]}' AS artist_id")
    source = {"table": "blocked_artists", "url": sqlite.url, "query": "SELECT * FROM banned"}
    configure(released, banned=source)
    before = released.lists()["erase-me"]
    assert released.json("fetch")[0]["added"] == 1
    assert released.lists()["erase-me"] == before[1:]


def test_a_query_cannot_write(pg, empty):
    pg("CREATE SEQUENCE ids")
    query = "SELECT nextval('ids') AS user_id"
    configure(empty, people={"table": "users", "url": pg.url, "query": query})
    with pytest.raises(RecsysError, match="read-only"):
        empty.api().fetch()


def test_a_forgotten_user_does_not_come_back(app, empty, events):
    add(app, f"1, 'ann', 'x', 1, {NOON}", f"1, 'erase-me', 'x', 1, {NOON}")
    plays = {"table": "plays", "query": f"SELECT id, {PLAYS[7:-5]} events", "since_column": "id"}
    users = {"table": "users", "query": "SELECT user_id FROM events", "since_column": "user_id"}
    configure(empty, plays=plays | {"url": app.url}, users=users | {"url": app.url})
    empty.api().fetch()
    empty.api().forget("erase-me")
    add(app, f"2, 'erase-me', 'y', 1, {NOON}", f"3, 'bob', 'y', 1, {NOON}")
    for _ in range(2):
        empty.api().fetch()
        assert empty.warehouse("SELECT user_id FROM plays ORDER BY 1") == [("ann",), ("bob",)]
        for (table,) in empty.warehouse("SHOW TABLES"):
            assert "erase-me" not in str(empty.warehouse(f"FROM {table}")), table
