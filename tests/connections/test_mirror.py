"""Sending tables to PostgreSQL and SQLite, from made-up releases."""

import random
import time

import duckdb
import pytest
import sqlalchemy as sa

from recsys.errors import RecsysError
from tests.connections.made_up import polling, publish, release
from tests.connections.servers import Database, run


def test_text_arrives_as_it_is(app):
    texts = [
        "",
        " a ",
        "\\.",
        "\\N",
        "NULL",
        'a,"b"',
        "a\r\nb",
        "'; --",
        ":x %s",
        "007",
        "歌🎵",
        None,
    ]
    rows = ", ".join(f"('{n}', {duckdb.ConstantExpression(t)})" for n, t in enumerate(texts))
    publish(app, {"names": f"FROM (VALUES {rows}) AS t(artist_id, name)"})
    assert app("SELECT name FROM names ORDER BY CAST(artist_id AS integer)") == [
        (t,) for t in texts
    ]
    for score in 1, 2:  # as owners too
        owned = f"SELECT id, {score} AS score FROM (VALUES {rows}) AS t(n, id) WHERE id NOTNULL"
        publish(app, {"owned": owned})
    assert sorted(app("SELECT * FROM owned")) == sorted((text, 2) for text in texts[:-1])


def test_numbers_times_and_nulls_arrive_as_they_are(app):
    cells = "true, -2::SMALLINT, -3, 2 << 40::BIGINT, -0.5::FLOAT, 0.1::DOUBLE"
    cells += ", TIMESTAMP '1999-12-31 23:59:59.000001'"
    publish(app, {"typed": f"FROM (VALUES ({cells}), ({', '.join(['NULL'] * 7)}))"})
    (*numbers, moment), nulls = app("SELECT * FROM typed")
    assert numbers == [True, -2, -3, 2 << 40, -0.5, 0.1]
    assert (str(moment), nulls) == ("1999-12-31 23:59:59.000001", (None,) * 7)
    with pytest.raises(RecsysError, match="col2 is integer, but must be real"):
        publish(app, {"typed": "SELECT 1::FLOAT AS col2"})


def test_a_nul_is_replaced_in_a_name_and_never_in_an_id(app, caplog):
    for name in "b", "c":
        rows = f"('a', '{name}' || chr(0)), ('a' || chr(0), 'other')"
        publish(app, {"artists": f"FROM (VALUES {rows}) AS t(artist_id, name)"})
    assert app("SELECT * FROM artists") == [("a", "c\ufffd")]
    assert "replacement character: 1. Rows left out for their ids: 1." in caplog.text


def test_only_the_lists_that_changed_are_sent(app):
    tables, seeded = release(1), random.Random(1)
    lists = {f"u{user}": [1, 2, 3] for user in range(60)}
    sent_before = {}
    for _ in range(8):
        rows = [(user, rank, score) for user in lists for rank, score in enumerate(lists[user])]
        tables["lists"] = f"FROM (VALUES {str(rows)[1:-1]}) AS t(user_id, rank, score)"
        sent = publish(app, tables)
        assert sorted(app("SELECT * FROM lists")) == sorted(rows)
        if sent_before:
            assert sent == sum(
                len(new) for user, new in lists.items() if sent_before.get(user) != new
            )
        sent_before = dict(lists)
        gone, reordered = seeded.sample(sorted(lists), 2)
        del lists[gone]
        lists[reordered] = lists[reordered][::-1]
        lists[f"new{seeded.random()}"] = [4, 5]
    assert not app.tables_that_mention(
        f"'{sorted({f'u{n}' for n in range(60)} - {*sent_before})[0]}'"
    )
    assert publish(app, tables) == 0


def test_a_reader_polls_through_20_publishes(app):
    publish(app, release(0))
    seen = set()
    lists, number = (
        "SELECT count(*), min(score), max(score) FROM lists",
        "SELECT run_id FROM release",
    )

    def in_one_statement():
        ((rows, low, high, run_id),) = run(single, f"SELECT * FROM ({lists}) a, ({number}) b")
        assert (rows, low, high) == (500, run_id, run_id)
        seen.add(run_id)

    def in_one_snapshot(connection, *queries):
        run(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ" if app.is_postgres else "BEGIN")
        run(connection, "SELECT 1")
        time.sleep(0.01)
        found = {query: run(connection, query)[0] for query in queries}
        run(connection, "COMMIT")
        assert found[lists] == (500, *found[number], *found[number])

    with (
        app.connect() as single,
        app.connect() as first,
        app.connect() as second,
        polling(
            in_one_statement,
            lambda: in_one_snapshot(first, lists, number),
            lambda: in_one_snapshot(second, number, lists),
        ),
    ):
        for run_id in range(1, 21):
            publish(app, release(run_id))
    assert len(seen) > 5


def test_a_snapshot_older_than_several_publishes_sees_one_release(pg):
    publish(pg, release(1))
    with pg.connect("REPEATABLE READ") as reader:
        run(reader, "SELECT 1")
        renamed = {"artists": "SELECT 'a' AS artist_id, 'renamed' AS name"}
        publish(pg, release(1) | renamed)
        publish(pg, release(2) | renamed)
        found = run(reader, "SELECT DISTINCT run_id, score, name FROM release, lists, artists")
    assert found == [(1, 1, "Björk")]


def test_a_long_query_holds_up_neither_the_publish_nor_other_readers(app):
    publish(app, release(1))
    tables = app.tables()
    with app.connect() as slow, app.connect() as other:
        run(slow, "BEGIN ISOLATION LEVEL REPEATABLE READ" if app.is_postgres else "BEGIN")
        run(slow, "SELECT count(*) FROM lists")
        if app.is_postgres:
            run(other, "SET lock_timeout = '1s'")
        with polling(lambda: run(other, "SELECT * FROM lists, release LIMIT 1")):
            publish(app, release(2, users=99))
        assert run(slow, "SELECT DISTINCT score, run_id FROM lists, release") == [(1, 1)]
    assert app("SELECT DISTINCT score, run_id FROM lists, release") == [(2, 2)]
    assert (app.tables(), app.tables_that_mention("u99")) == (tables, [])


def test_views_survive_new_columns_and_tables_and_their_loss(app):
    publish(app, release(1))
    app("CREATE VIEW firsts AS SELECT user_id, score FROM lists WHERE rank = 1")
    app("CREATE VIEW best AS SELECT max(score) FROM firsts")
    publish(app, release(2, extra=", 'x' AS reason") | {"shelves": "SELECT 'u1' AS user_id"})
    app("CREATE VIEW reasons AS SELECT DISTINCT reason, (SELECT count(*) FROM shelves) FROM lists")
    assert app("SELECT * FROM best, reasons") == [(2, "x", 1)]
    publish(app, release(1))
    assert app("SELECT * FROM best, reasons") == [(1, None, 0)]


def test_grants_and_indexes_survive_a_publish(pg):
    role = pg.role("reader")
    publish(pg, release(1))
    tables = pg.tables()
    pg(f"""CREATE ROLE {role}; GRANT USAGE ON SCHEMA recsys TO {role};
           GRANT SELECT ON release TO {role}; GRANT SELECT (user_id, rank) ON lists TO {role};
           CREATE UNIQUE INDEX theirs ON lists (rank, user_id)""")
    publish(pg, release(2, users=5000))
    assert pg.tables() == tables
    with pg.connect() as reader:
        run(reader, f"SET ROLE {role}")
        assert run(reader, "SELECT count(user_id), max(run_id) FROM lists, release") == [
            (25_000, 2)
        ]
        with pytest.raises(sa.exc.DBAPIError, match="permission denied"):
            run(reader, "SELECT score FROM lists")
    assert pg("SELECT indisvalid FROM pg_index WHERE indexrelid = 'theirs'::regclass") == [(True,)]


def test_a_look_up_uses_an_index(app):
    publish(app, release(1, users=5000))
    explain = "EXPLAIN" if app.is_postgres else "EXPLAIN QUERY PLAN"
    assert "index" in str(app(f"{explain} SELECT * FROM lists WHERE user_id = 'u7'")).lower()


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
@pytest.mark.parametrize("was_ours", [False, True])
def test_what_we_did_not_create_is_left_alone(app, kind, was_ours):
    if was_ours:
        publish(app, release(1), schema="public")
        app("DROP TABLE artists")
    app(f"CREATE {kind} Artists AS SELECT 'theirs' AS name")
    tables = app.tables()
    with pytest.raises(RecsysError, match="already has artists"):
        publish(app, release(2), schema="public")
    assert app.tables() == tables
    publish(app, {"release": release(2)["release"]}, schema="public")
    assert app("SELECT name, run_id FROM artists, release") == [("theirs", 2)]


def test_a_table_that_the_app_has_renamed_is_the_apps(app):
    publish(app, release(1))
    app("ALTER TABLE lists RENAME TO lists_kept")
    publish(app, release(2))
    assert app("SELECT DISTINCT lists.score, kept.score FROM lists, lists_kept kept") == [(2, 1)]


def test_a_table_that_was_dropped_or_edited_is_restored(app):
    publish(app, release(1))
    app("DROP TABLE lists")
    app("UPDATE artists SET name = 'edited'")
    assert publish(app, release(1)) == 500
    publish(app, release(1), resend=True)
    assert app("SELECT count(*), max(name) FROM lists, artists") == [(500, "Björk")]


def test_a_schema_may_have_any_name(pg):
    publish(pg, release(1), schema='My "lists": 100%')
    assert pg('SELECT run_id FROM "My ""lists"": 100%".release') == [(1,)]


def test_the_grants_of_the_manual_are_enough(pg):
    role = pg.role("job")
    pg(f"CREATE ROLE {role} LOGIN PASSWORD 'hunter2'; CREATE SCHEMA recsys")
    url = pg.engine.url.set(username=role, password="hunter2")
    as_job = Database(url.render_as_string(hide_password=False))
    with pytest.raises(RecsysError, match="needs USAGE and CREATE"):
        publish(as_job, release(1))
    pg(f"ALTER SCHEMA recsys OWNER TO {role}; CREATE PUBLICATION everything FOR ALL TABLES")
    for tables in release(1), release(2), release(2, users=99):
        publish(as_job, tables)
    assert pg("SELECT count(*), min(score) FROM lists") == [(495, 2)]
