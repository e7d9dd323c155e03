"""Erasures and blocks reach every copy, or say which they did not."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from recsys import RecsysError
from recsys.errors import InputError, SinkError
from recsys.importing.user_lists import read_user_ids
from recsys.releases import published_file, sinks
from recsys.releases.erasure import copy_without
from recsys.releases.release_file import create_tables, reading, writing
from recsys.releases.tables import ResultTable
from tests.operations.traces import SECRET, files_with_the_secret
from tests.project import Project


@pytest.fixture(scope="module")
def template(published_once, tmp_path_factory):
    project = published_once.copy_to(tmp_path_factory.mktemp("secret"))
    project.insert("listens", [(SECRET, "1", 3), (SECRET, "2", 5)])
    project.insert("user_groups", [(SECRET, "kids")])
    project.api().run()
    project.api().run(force=True)
    project.api().export(format="csv")
    return project


@pytest.fixture
def known(template, tmp_path):
    """Releases 2 and 3, and the exports, have the user."""
    return template.copy_to(tmp_path)


def own_tables(project):
    project.warehouse(f"""
        CREATE TABLE z_accounts ("USER_ID" VARCHAR PRIMARY KEY);
        CREATE TABLE orders (User_Id VARCHAR REFERENCES z_accounts, n INT, twice AS (2 * n));
        CREATE TABLE tree (id INT PRIMARY KEY, parent INT REFERENCES tree (id));
        INSERT INTO z_accounts VALUES ('{SECRET}'), ('1');
        INSERT INTO orders VALUES ('{SECRET}', 1), ('1', 2);
        INSERT INTO tree VALUES (1, NULL);
        INSERT INTO tree VALUES (2, 1);
    """)


def killed_import(project):
    script = f"""
import os
from recsys.config import load_config
from recsys.warehouse.scratch import scratch_folder
with scratch_folder(load_config("config.toml")) as folder:
    (folder / "rows.csv").write_text("{SECRET}")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=project.folder).returncode == 9


def linked_warehouse(project):
    target = project.config.data_dir / "disk/real.duckdb"
    target.parent.mkdir()
    project.config.warehouse.symlink_to(project.config.warehouse.rename(target))


def lost_manifest(project):
    (project.config.releases / "2/manifest.json").unlink()


def truncated_release(project):
    path = project.config.releases / "2/results.duckdb"
    path.chmod(0o600)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def lost_releases(project):
    shutil.rmtree(project.config.releases)


@pytest.mark.parametrize(
    "mishap",
    [own_tables, killed_import, linked_warehouse, lost_manifest, truncated_release, lost_releases],
)
def test_forget_leaves_no_trace(known, mishap):
    mishap(known)
    assert known.api().forget(SECRET)
    assert not files_with_the_secret(known)
    assert len(known.lists()) == 60
    assert known.config.warehouse.is_symlink() == (mishap is linked_warehouse)
    if mishap is own_tables:
        assert known.warehouse("FROM orders, tree WHERE id = 2") == [("1", 2, 4, 2, 1)]


def test_many_users_are_erased_in_one_pass(known):
    lists = known.lists()
    (known.folder / "closed.csv").write_bytes(
        f"\ufeffreason;User ID\r\nleft;{SECRET}\r\n\r\nasked;3\r\nagain;3\r\n".encode()
    )
    refused = known.cli("forget", "2", "unborn", "--file", "closed.csv", input="n\n", expect=1)
    assert f"Erase 4 users (2, unborn, {SECRET}, 3)?" in refused.stderr
    assert known.lists() == lists

    done = known.cli("forget", "2", "unborn", "--file", "closed.csv", "--yes")
    assert "had 3 of the 4 users" in done.stdout
    assert not files_with_the_secret(known)
    assert known.lists() == {user: lists[user] for user in lists.keys() - {SECRET, "2", "3"}}
    assert not known.published("FROM friend_suggestions WHERE friend_id IN ('2', '3')")
    gaps = "SELECT user_id FROM friend_suggestions GROUP BY user_id HAVING max(rank) <> count(*)"
    assert not known.published(gaps)
    assert known.config.published.samefile(known.config.releases / "3/results.duckdb")


def test_the_api_takes_one_user_or_many(service):
    api = service.api()
    assert api.forget(12) is True
    assert api.forget(pd.Series([3, 4, 4, 999])) == 2
    assert api.forget([]) == 0
    for unclear in [5, None], pd.Series([5.0]), pd.DataFrame({"user_id": ["5"]}):
        with pytest.raises(InputError, match="one column of ids"):
            api.forget(unclear)
    assert set(map(str, range(1, 61))) - service.lists().keys() == {"12", "3", "4"}


def test_an_empty_list_erases_nobody(project):
    assert "no users" in project.cli("forget", "--file", "-", input="user_id\n").stdout
    assert "Give a USER" in project.cli("forget", expect=2).stderr
    assert not project.warehouse("FROM forgotten_users")


@pytest.mark.parametrize(
    "content",
    [
        b"007\nJos\xc3\xa9",
        b"\xef\xbb\xbf\r\n 007 \r\n\r\nJos\xc3\xa9\r\n",
        b"007\rJos\xc3\xa9\r",
        "007\r\nJosé\r\n".encode("utf-16"),
        '"user_id"\n"007"\n"José"\n'.encode(),
        'id,note,userId\n1,"late,\nsorry",007\n2,,José\n,,\n'.encode(),
        "\tID\tclosed\n0\t007\t2026\n1\tJosé\t2026\n".encode(),
    ],
)
def test_lists_of_users_as_people_save_them(content):
    assert read_user_ids(content, "list") == ["007", "José"]


@pytest.mark.parametrize(
    "content",
    [
        b"1,2\n3,4",
        b"1\n2,3",
        b"email,closed\na@example.com,2026",
        b"user_id,closed\n,2026",
        b"id,username\n1,ann",
        b'"1\n2\n3',
        b'["1"]',
        b"Jos\xe9",
        b"PAR1\0",
    ],
)
def test_a_doubtful_list_of_users_is_refused(content):
    with pytest.raises(InputError, match="Nothing was erased"):
        read_user_ids(content, "list")


@pytest.mark.parametrize("erased", [1, 50, 1000])
def test_erasure_keeps_the_order_of_rows_and_the_index(project, erased):
    source, target = project.folder / "old.duckdb", project.folder / "new.duckdb"
    table = ResultTable("recommendations", "user_id", "artist_id", "score")
    with writing(source, project.config.settings.compute) as db:
        create_tables(db, [table])
        db.execute(
            "INSERT INTO recommendations SELECT n // 10, n % 10, 1, n FROM range(4e5::INT) r(n)"
        )
        db.execute("CREATE INDEX by_user ON recommendations (user_id)")
    copy_without(project.config, source, target, [str(7 * n) for n in range(erased)])
    with reading(target) as db:
        scores = db.sql("SELECT score FROM recommendations").fetchnumpy()["score"]
        assert db.sql("SELECT index_name FROM duckdb_indexes()").fetchall() == [("by_user",)]
    assert len(scores) == 400_000 - 10 * erased
    assert (scores[1:] > scores[:-1]).all()


def test_forget_takes_the_draft_of_a_running_job(known):
    api, traces = known.api(), []

    def progress(stage, done, total):
        if stage == "suggestions" and not traces:
            api.forget(SECRET)
            traces.append(list(known.config.releases.glob(".draft-*")))

    assert api.run(force=True, progress=progress).status == "published"
    assert traces == [[]]
    assert not files_with_the_secret(known)


def test_a_foreign_key_is_named_and_jams_nothing(known):
    known.warehouse(f"""
        CREATE TABLE accounts (user_id VARCHAR PRIMARY KEY);
        CREATE TABLE invoices (payer VARCHAR REFERENCES accounts);
        INSERT INTO accounts VALUES ('{SECRET}'); INSERT INTO invoices VALUES ('{SECRET}');
    """)
    api = known.api()
    with pytest.raises(SinkError, match="table accounts"):
        api.forget(SECRET)
    assert files_with_the_secret(known) == [known.config.warehouse]
    assert "erasure is unfinished" in api.status().problem
    assert len(api.recommend("1")) == 20
    assert api.run().succeeded
    assert api.block(artist="3")
    assert known.live() == 4
    assert not known.published("FROM recommendations WHERE artist_id = '3'")

    known.warehouse("DELETE FROM invoices")
    api.run()
    assert not files_with_the_secret(known)
    assert api.status().healthy


@pytest.mark.parametrize("mishap", [lost_manifest, lost_releases])
def test_a_block_reaches_the_live_file_and_the_exports(known, mishap):
    mishap(known)
    artist = known.lists()["1"][0]
    known.api().block(artist=artist)
    assert not known.published("FROM recommendations WHERE artist_id = ?", [artist])
    exported = pd.read_csv(known.config.exports / "recommendations.csv", dtype=str)
    assert artist not in set(exported.artist_id)


def test_block_takes_a_name_or_an_id_that_is_yet_to_come(service):
    artist, api = service.lists()["1"][0], service.api()
    service.warehouse("UPDATE artists SET name = 'The Beatles' WHERE artist_id = ?", [artist])
    assert api.block(artist="the beatles")
    assert artist not in service.lists()["1"]
    assert api.unblock(artist="The Beatles")
    service.insert("artists", [("twin", "The Beatles")])
    with pytest.raises(RecsysError, match="Several artists"):
        api.block(artist="The Beatles")
    assert "ahead of time" in service.cli("block", "--artist", "unborn").stderr
    assert service.warehouse("SELECT artist_id FROM blocked_artists") == [("unborn",)]


@pytest.mark.parametrize(
    "change", [lambda api: api.forget(SECRET), lambda api: api.block(artist="1")]
)
def test_a_change_that_fails_on_a_full_disk_shows_until_it_is_done(known, monkeypatch, change):
    def full(*_):
        raise OSError(28, "No space left on device")

    api, before = known.api(), known.results()
    with monkeypatch.context() as disk:
        disk.setattr(published_file, "replacing", full)
        with pytest.raises(SinkError, match="No space"):
            change(api)
        assert "Behind: the published file" in api.status().problem
    assert api.status().healthy
    assert known.results() != before


class Mirror:
    """A remote sink that keeps the users of the published file."""

    name = "the mirror"

    def __init__(self, project: Project):
        self.project, self.down, self.users, self.calls = project, False, set(), 0

    def sync(self):
        self.calls += 1
        if self.down:
            raise RecsysError("it is down")
        self.project.warehouse("SELECT 1")
        self.users = set(self.project.lists())


def test_an_erasure_stays_due_until_every_sink_has_it(known, monkeypatch):
    api, mirror = known.api(), Mirror(known)
    configured = [mirror]
    monkeypatch.setattr(sinks, "remote_sinks", lambda _: configured)
    api.run()
    mirror.down = True
    with pytest.raises(SinkError, match="the mirror: it is down"):
        api.forget(SECRET)
    assert not files_with_the_secret(known)
    assert "the mirror, with release 3" in api.status().problem
    api.recommend("1")
    assert mirror.calls == 2

    configured.clear()
    with pytest.raises(SinkError, match="the mirror may still hold"):
        api.forget(SECRET)
    configured.append(mirror)
    mirror.down = False
    assert SECRET in mirror.users
    api.run()
    assert SECRET not in mirror.users
    assert api.status().healthy
