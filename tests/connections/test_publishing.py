"""A project's commands, as seen from the app's database."""

import json
import shutil
import stat

import pytest

from recsys.errors import RecsysError
from tests.connections.servers import Database
from tests.project import Project

LISTS = "SELECT user_id, rank, artist_id FROM recommendations"


def in_step(project, app):
    return all(
        sorted(app(sql)) == sorted(project.published(sql))
        for sql in (LISTS, "SELECT run_id FROM release")
    )


def test_every_change_reaches_the_database(app, released):
    api = released.api(publish__url=app.url)
    api.publish()
    assert in_step(released, app)
    for (table,) in released.published("SHOW TABLES"):
        count = f"SELECT count(*) FROM {table}"
        assert app(count) == released.published(count)
    artist = app(LISTS)[0][2]
    changes = [
        lambda: api.block(artist=artist),
        lambda: api.unblock(artist=artist),
        api.rollback,
        lambda: api.forget("erase-me"),
        lambda: released.api(publish__url=app.url, lists__length=6).run(),
    ]
    assert app.tables_that_mention("erase-me")
    for change in changes:
        before = sorted(app(LISTS))
        change()
        assert sorted(app(LISTS)) != before
        assert in_step(released, app)


def test_a_subscriber_gets_every_table_of_every_release(primary, subscriber, released):
    api = released.api(publish__url=primary.url)
    api.publish()
    subscriber.subscribe()
    first, second = sorted({artist for _, _, artist in primary(LISTS)})[:2]
    for change in api.rollback, lambda: api.merge(first, second), lambda: api.forget("erase-me"):
        change()
        subscriber.catch_up(seconds=10)
        assert in_step(released, subscriber)
    for (table,) in released.published("SHOW TABLES"):
        count = f"SELECT count(*) FROM {table}"
        assert subscriber(count) == released.published(count)
    assert subscriber.tables_that_mention("erase-me") == []


def test_an_erased_id_is_in_no_table(app, released):
    api = released.api(publish__url=app.url)
    api.publish()
    api.rollback()
    assert app.tables_that_mention("erase-me")
    api.forget("erase-me")
    assert app.tables_that_mention("erase-me") == []
    if not app.is_postgres:
        files = list(released.folder.parent.glob("app.sqlite*"))
        assert files
        assert not any(b"erase-me" in path.read_bytes() for path in files)


def test_a_block_leaves_other_users_rows_in_place(pg, released):
    api = released.api(publish__url=pg.url)
    api.publish()
    versions = "SELECT user_id, xmin::text FROM recommendations"
    before, (user, _, artist) = set(pg(versions)), pg(LISTS)[0]
    api.block(artist=artist, user=user)
    assert {user_id for user_id, _ in set(pg(versions)) - before} == {user}


def test_a_refresh_sends_only_the_changed_users_rows(pg, released):
    api = released.api(publish__url=pg.url)
    api.publish()
    versions = "SELECT user_id, xmin::text FROM recommendations"
    before, (user, _, artist) = set(pg(versions)), pg(LISTS)[0]
    released.insert("listens", [(user, artist, 9)])
    api.refresh()
    assert in_step(released, pg)
    assert (user, artist) not in pg("SELECT user_id, artist_id FROM recommendations")
    assert {user_id for user_id, _ in set(pg(versions)) - before} == {user}


def test_the_chosen_tables_alone_have_rows(app, released):
    released.api(publish__url=app.url).publish()
    with pytest.raises(RecsysError, match="names recomendations"):
        released.api(publish__url=app.url, publish__tables=["recomendations"]).publish()
    assert in_step(released, app)
    released.api(publish__url=app.url, publish__tables=["popular_artists"]).publish()
    assert app("SELECT count(*) > 0, max(run_id) FROM popular_artists, release") == [(True, 2)]
    assert app.tables_that_mention("erase-me") == []


def test_a_schema_belongs_to_one_project(app, released, tmp_path):
    released.api(publish__url=app.url).publish()
    copy = Project(shutil.copytree(released.folder, tmp_path / "copy"))
    with pytest.raises(RecsysError, match="a copy of this project"):
        copy.api(publish__url=app.url).rollback()
    assert in_step(released, app)
    copy.api(publish__url=app.url).publish(take_over=True)
    assert in_step(copy, app)
    copy.warehouse("UPDATE project_identity SET project_id = 'a new project in the same folder'")
    for project in released, copy:
        with pytest.raises(RecsysError, match="--take-over"):
            project.api(publish__url=app.url).publish()


def test_a_new_sqlite_file_is_beside_the_config_and_private(released):
    released.config.warehouse.chmod(0o600)
    released.api(publish__url="sqlite:///app.sqlite").publish()
    path = released.folder / "app.sqlite"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert in_step(released, Database(f"sqlite:///{path}"))


def test_an_outage_is_on_the_books_until_it_is_caught_up(own_server, released, monkeypatch):
    app = Database(own_server.url).create()
    monkeypatch.setenv("RECSYS_PUBLISH_URL", app.url)
    released.api().publish()
    own_server.stop()
    try:
        said = released.cli("run", "--set", "lists.length=3", expect=1).stderr
        with pytest.raises(RecsysError):
            released.api().forget("erase-me")
        status = released.cli("status", "--format", "json", expect=1).stdout
    finally:
        own_server.start()
    assert (released.live(), app("SELECT run_id FROM release")) == (3, [(2,)])
    problem = json.loads(status)[0]["problem"]
    assert "release 2" in problem
    assert "erasure" in problem
    said += released.cli("publish").stdout
    assert in_step(released, app)
    assert app.tables_that_mention("erase-me") == []
    assert released.api().status().healthy
    assert app.engine.url.password not in said + status


def test_no_file_holds_the_password(pg, released, tmp_path):
    source = {"table": "users", "query": "SELECT 'new' AS user_id", "url": pg.url}
    settings = {f"sources__people__{key}": value for key, value in source.items()}
    released.api(publish__url=pg.url, **settings).run()
    wrong = pg.engine.url.set(password=None, query={"password": "hunter2"})
    settings["sources__people__url"] = wrong.render_as_string(hide_password=False)
    with pytest.raises(RecsysError, match=r"source people.*password authentication") as refusal:
        released.api(**settings).run()
    assert released.statuses()[-2:] == ["published", "failed"]
    stored = b"".join(path.read_bytes() for path in released.folder.rglob("*") if path.is_file())
    stored += f"{released.warehouse('FROM runs')}{refusal.value}".encode()
    assert b"hunter2" not in stored
    assert pg.engine.url.password.encode() not in stored
