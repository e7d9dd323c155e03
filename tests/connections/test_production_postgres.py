"""Publishing to a PostgreSQL database that has replicas, policies, keys and limits."""

import time
from pathlib import Path

import pytest
import sqlalchemy as sa

from recsys.errors import RecsysError
from tests.connections.made_up import polling, publish, release
from tests.connections.servers import Database, run, wait_for

OLD_SCHEMA = Path(__file__).with_name("frozen") / "postgres-0.2.0.sql"
SCORES = "SELECT count(*), min(score), max(score) FROM lists"


@pytest.fixture(params=["new schema", "schema of 0.2.0"])
def published(request, primary):
    """Release 1, for three users, with the grants of the manual."""
    role = primary.role("app")
    primary(f"""CREATE ROLE {role}; ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO {role};
                ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}""")
    if request.param == "new schema":
        publish(primary, release(1, users=3))
    else:
        primary(OLD_SCHEMA.read_text())
    return primary


def artists(**names):
    rows = ", ".join(f"('{artist}', '{name}')" for artist, name in names.items())
    return {"artists": f"FROM (VALUES {rows}) AS t(artist_id, name)"}


def as_app(database, sql):
    with database.connect() as connection:
        run(connection, f"SET ROLE {database.role('app')}")
        return run(connection, sql)


def tables_that_show(database, text):
    found = []
    for table in database.tables():
        try:
            found += [table] if text in str(as_app(database, f"TABLE {table}")) else []
        except sa.exc.ProgrammingError as error:
            if "permission denied" not in str(error):
                raise
    return found


def test_nothing_is_sent_again_and_views_grants_and_indexes_stay(published):
    published("""CREATE VIEW firsts AS SELECT * FROM lists WHERE rank = 1;
                 CREATE INDEX theirs ON lists (score)""")
    assert publish(published, release(1, users=3)) == 0
    publish(published, release(2, extra=", 'x' AS reason") | {"shelves": "SELECT 'u1' AS user_id"})
    found = as_app(published, "SELECT count(*), min(score) FROM firsts, shelves")
    assert found == [(100, 2)]
    assert as_app(published, "SELECT DISTINCT reason FROM lists") == [("x",)]
    assert published("SELECT indisvalid FROM pg_index WHERE indexrelid = 'theirs'::regclass") == [
        (True,)
    ]


def test_a_subscriber_goes_on_and_gets_the_new_lists(published, subscriber):
    subscriber.subscribe()
    for number, users in (2, 100), (3, 100), (3, 99):
        publish(published, release(number, users))
        subscriber.catch_up(seconds=10)
        assert subscriber(SCORES) == [(5 * users, number, number)]


def test_a_subscriber_finds_deleted_rows_without_a_scan(primary, subscriber):
    publish(primary, release(1, users=10_000))
    subscriber.subscribe()
    publish(primary, release(2, users=10_000))
    subscriber.catch_up(seconds=15)
    assert subscriber(SCORES) == [(50_000, 2, 2)]


def test_new_columns_and_tables_wait_for_the_subscriber(published, subscriber, caplog):
    subscriber.subscribe()
    wider = release(2, extra=", 'x' AS reason") | {"shelves": "SELECT 'u1' AS user_id"}
    publish(published, wider)
    subscriber.catch_up(seconds=10)
    assert subscriber(SCORES) == [(500, 2, 2)]
    assert "adding shelves, lists.reason" in caplog.text

    subscriber("ALTER TABLE lists ADD reason text; CREATE TABLE recsys.shelves (user_id text)")
    publish(published, wider, resend=True)
    subscriber(f"ALTER SUBSCRIPTION {subscriber.subscription} REFRESH PUBLICATION")
    subscriber.catch_up(seconds=10)
    assert subscriber("SELECT DISTINCT reason, shelves.user_id FROM lists, shelves") == [
        ("x", "u1")
    ]


def test_a_first_publish_does_not_stop_a_subscriber_unasked(primary, subscriber):
    subscriber.subscribe()
    with pytest.raises(RecsysError, match="logical subscribers"):
        publish(primary, release(1))
    subscriber.catch_up(seconds=10)
    assert primary.tables() == ["public.heartbeats"]


def test_a_publication_without_subscribers_holds_nothing_back(published):
    published("CREATE PUBLICATION everything FOR ALL TABLES")
    for number in 2, 3:
        shelves = {"shelves": f"SELECT 'u{number}' AS user_id"}
        publish(published, release(number, extra=", 'x' AS reason") | shelves)
    assert published("SELECT DISTINCT reason, shelves.user_id FROM lists, shelves") == [("x", "u3")]


def test_a_standbys_readers_never_wait(published, standby):
    standby.catch_up()
    with standby.connect("REPEATABLE READ") as slow, standby.connect() as quick:
        run(slow, SCORES)
        run(quick, "SET lock_timeout = '100ms'")
        with polling(lambda: run(quick, SCORES)):
            publish(published, release(2))
            time.sleep(0.5)
        assert run(slow, SCORES) == [(15, 1, 1)]
    standby.catch_up()
    assert standby(SCORES) == [(500, 2, 2)]


def test_vacuum_never_shortens_a_file_which_would_lock_a_standby(published):
    size = (
        "SELECT sum(pg_relation_size(oid)) FROM pg_class WHERE relname ~ 'lists' AND relkind = 'r'"
    )
    publish(published, release(2, users=2000))
    publish(published, release(2, users=1))
    before = published(size)
    published("VACUUM")
    assert published(size) == before


def test_a_policy_holds(published):
    published("""ALTER TABLE lists ENABLE ROW LEVEL SECURITY;
                 CREATE POLICY own ON lists USING (user_id = 'u1')""")
    assert tables_that_show(published, "'u2'")
    for number in 1, 2:  # with nothing to send, and with every list
        publish(published, release(number, users=3))
        assert as_app(published, SCORES) == [(5, number, number)]
        assert tables_that_show(published, "'u2'") == []
    published(f"GRANT SELECT ON ALL TABLES IN SCHEMA recsys TO {published.role('app')}")
    assert tables_that_show(published, "'u2'") == []


def test_a_policy_that_comes_after_the_publish_holds(published):
    publish(published, release(1, users=3))
    published("ALTER TABLE lists ENABLE ROW LEVEL SECURITY")
    assert tables_that_show(published, "'u2', 1, 1.0") == []


def test_a_policy_that_binds_the_job_is_an_error_and_leaves_no_stale_rows(pg):
    role = pg.role("job")
    pg(f"CREATE ROLE {role} LOGIN PASSWORD 'hunter2'; CREATE SCHEMA recsys AUTHORIZATION {role}")
    job = Database(pg.url_with(username=role, password="hunter2"))
    publish(job, release(1))
    pg("ALTER TABLE lists ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    with pytest.raises(RecsysError, match="row-level security"):
        publish(job, {"release": release(2)["release"]})
    pg(f"ALTER ROLE {role} BYPASSRLS")
    publish(job, release(2))
    assert pg(SCORES) == [(500, 2, 2)]


@pytest.mark.parametrize("action", ["NO ACTION", "RESTRICT", "CASCADE"])
def test_rows_that_a_foreign_key_refers_to_are_kept(published, action):
    published(f"""
        ALTER TABLE artists ADD PRIMARY KEY (artist_id);
        CREATE TABLE follows (
            artist_id text CONSTRAINT followed REFERENCES artists ON DELETE {action});
        INSERT INTO follows VALUES ('a')
    """)
    for names in {"a": "renamed", "b": "new"}, {"a": "renamed", "c": "newer"}:
        for resend in False, True:
            publish(published, release(2) | artists(**names), resend=resend)
            assert dict(published("TABLE artists")) == names
    assert published("TABLE follows") == [("a",)]
    if action != "CASCADE":
        with pytest.raises(RecsysError, match="foreign key followed"):
            publish(published, release(3) | artists(c="alone"))
        assert published(SCORES) == [(500, 2, 2)]


def test_a_foreign_key_between_published_tables(pg):
    def listing(artist):
        return release(1, extra=f", '{artist}' AS artist_id") | artists(**{artist: "name"})

    publish(pg, listing("a"))
    pg("ALTER TABLE artists ADD PRIMARY KEY (artist_id)")
    pg("ALTER TABLE lists ADD FOREIGN KEY (artist_id) REFERENCES artists")
    publish(pg, listing("b"))
    assert pg("SELECT DISTINCT lists.artist_id, artists.artist_id FROM lists, artists") == [
        ("b", "b")
    ]


def test_with_a_primary_key_no_lock_stops_a_reader(published):
    """The event trigger sees every lock that a change of the schema takes, however brief."""
    published("""
        ALTER TABLE lists ADD PRIMARY KEY (user_id, rank);
        CREATE FUNCTION refuse_locks() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            ASSERT NOT EXISTS (
                SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock'
                AND relation = 'recsys.lists'::regclass), 'readers are locked out';
        END $$;
        CREATE EVENT TRIGGER refuse_locks ON ddl_command_end EXECUTE FUNCTION refuse_locks()
    """)
    with published.connect() as reader:
        run(reader, "SET lock_timeout = '10ms'")
        with polling(lambda: run(reader, "SELECT * FROM lists WHERE user_id = 'u1'")):
            publish(published, release(2, users=5000))
    assert published(SCORES) == [(25_000, 2, 2)]


def test_a_new_column_waits_for_a_long_query_and_lets_other_readers_through(published):
    wider = release(2, extra=", 'x' AS reason")
    with published.connect("REPEATABLE READ") as slow, published.connect() as quick:
        run(slow, SCORES)
        run(quick, "SET lock_timeout = '600ms'")
        with polling(lambda: run(quick, SCORES)), pytest.raises(RecsysError, match="long query"):
            publish(published, wider, wait_ms=1000)
    publish(published, wider)
    assert published("SELECT DISTINCT reason FROM lists") == [("x",)]


def test_a_statement_timeout_stops_nothing(pg):
    publish(pg, release(1))
    pg(f"""
        CREATE FUNCTION slowly(integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS
        $$ BEGIN PERFORM pg_sleep(0.3) WHERE current_query() ^@ 'ANALYZE' AND $1 = 6;
           RETURN $1; END $$;
        CREATE INDEX ON lists (slowly(rank));
        ALTER ROLE CURRENT_USER IN DATABASE {pg.engine.url.database} SET statement_timeout = '200ms'
    """)
    tables = release(2, users=1000)
    tables["lists"] += " UNION ALL SELECT 'u0', 6, 2"
    publish(pg, tables)
    assert pg("SELECT reltuples FROM pg_class WHERE oid = 'lists'::regclass") == [(5001,)]


@pytest.mark.parametrize(
    ("encoding", "names", "counts"),
    [
        ("LATIN1", {"a": "Björk", "b": "???? ?"}, (1, 1)),
        ("WIN1251", {"a": "Bj?rk", "b": "Кино ?", "ю": "id"}, (2, 0)),
        ("EUC_JP", {"a": "Björk", "b": "Кино ?", "ю": "id"}, (1, 0)),
    ],
)
def test_names_outside_the_encoding_are_replaced_and_ids_are_not(
    pg, caplog, encoding, names, counts
):
    narrow = pg.create(f"ENCODING '{encoding}' TEMPLATE template0")
    try:
        for name in "Аквариум", "Кино 🎵":
            caplog.clear()
            tables = release(1) | artists(**{"a": "Björk", "b": name, "ю": "id"})
            publish(narrow, tables, folder="/srv/музыка🎵")
        assert dict(narrow("TABLE artists")) == names
        said = "replacement character: {}. Rows left out for their ids: {}."
        assert said.format(*counts) in caplog.text
        assert publish(narrow, tables, folder="/srv/музыка🎵") == 0
    finally:
        pg.drop(narrow)


def test_publishes_faster_than_autovacuum_do_not_bloat_the_tables(published):
    size = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
              WHERE relkind = 'r' AND relnamespace = 'recsys'::regnamespace"""
    connected = """SELECT 1 FROM pg_stat_activity
                   WHERE application_name = 'recsys' AND datname = current_database()"""
    sizes = []
    for number in range(2, 10):
        publish(published, release(number, users=3000))
        wait_for(lambda: not published(connected), "the server to note the deleted rows")
        sizes += published(size)[0]
    assert max(sizes) < 3 * sizes[0]
