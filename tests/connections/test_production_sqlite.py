"""Publishing to a SQLite file that other accounts read, and that must forget erased users."""

import multiprocessing
import os
import random
import sqlite3
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from recsys.errors import RecsysError
from tests.connections.made_up import publish, release
from tests.connections.servers import Database

OLD_FILE = Path(__file__).with_name("frozen") / "sqlite-0.2.0.sql"
JOB, READER = 61_001, 61_002
"""User ids that belong to no account."""


def become(account):
    """Loads all that a publish imports first, as the account may be unable to read it."""
    with tempfile.TemporaryDirectory() as folder:
        for number in 1, 2:
            publish(Database(f"sqlite:///{folder}/warm.sqlite"), release(number))
    os.chdir("/")
    os.setgroups([])
    os.setgid(account)
    os.setuid(account)


def publish_to(path, number, **options):
    publish(Database(f"sqlite:///{path}"), release(number, users=10 - number), **options)


def read(path, stay_connected):
    with closing(sqlite3.connect(path)) as brief:
        connection = lasting_connection(path) if stay_connected else brief
        return connection.execute("SELECT run_id FROM release").fetchall()[0][0]


lasting_connection = cache(sqlite3.connect)


@pytest.fixture
def accounts():
    """Two functions that call another as the job and as a reader, and a path open to both."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as two accounts")
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        ProcessPoolExecutor(1, spawn, become, [JOB]) as job,
        ProcessPoolExecutor(1, spawn, become, [READER]) as reader,
    ):
        Path(folder).chmod(0o777)
        yield (
            lambda *call, **options: job.submit(*call, **options).result(),
            lambda *call: reader.submit(*call).result(),
            Path(folder) / "app.sqlite",
        )


def test_a_reader_from_another_account_blocks_nothing(accounts):
    as_job, as_reader, path = accounts
    as_job(publish_to, path, 1)
    for number, stay_connected in (2, False), (3, True), (4, True):
        assert as_reader(read, path, stay_connected) == number - 1
        as_job(publish_to, path, number, erasures=number)
        assert f"u{10 - number}".encode() not in bytes_of(path)
    assert as_reader(read, path, True) == 4


def test_files_that_such_a_reader_created_are_replaced_once_it_has_left(accounts):
    as_job, as_reader, path = accounts
    as_job(publish_to, path, 1)
    read(path, False)  # a connection that may write removes the -wal and -shm files
    as_reader(read, path, False)
    assert Path(f"{path}-shm").stat().st_uid == READER
    as_job(publish_to, path, 2)

    read(path, False)
    assert as_reader(read, path, True) == 2
    with pytest.raises(RecsysError, match="another account created"):
        as_job(publish_to, path, 3)
    assert as_reader(read, path, True) == 2


def bytes_of(path):
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def test_erased_ids_are_gone_from_the_file_and_its_log(sqlite, tmp_path):
    """Rows that arrive out of order make SQLite move others between pages, which leaves copies."""
    users = [f"user-{number:05}." for number in random.Random(1).sample(range(99_999), 3000)]

    def lists(users):
        return {"lists": f"FROM (SELECT unnest({users}) AS user_id), range(5) AS ranks(rank)"}

    for count in 1000, 2000, 3000:
        publish(sqlite, lists(users[:count]))
    with sqlite.connect() as reader:
        reader.exec_driver_sql("SELECT count(*) FROM lists").all()
        publish(sqlite, lists(users[::2]), erasures=1)
        stored = bytes_of(tmp_path / "app.sqlite")
    assert [user for user in users if user.encode() in stored] == users[::2]


def test_an_open_transaction_delays_the_overwriting_and_is_reported(sqlite, tmp_path, caplog):
    publish(sqlite, release(1))
    with closing(sqlite3.connect(tmp_path / "app.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM release").fetchall()
        publish(sqlite, release(1, users=99), erasures=1)
        assert "keeps erased rows" in caplog.text
        assert sqlite.tables_that_mention("u99") == []
        reader.rollback()
        publish(sqlite, release(1, users=99), erasures=1)
        assert b"u99" not in bytes_of(tmp_path / "app.sqlite")


def test_a_file_of_0_2_0_goes_on(sqlite, tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.sqlite")) as app:
        app.executescript(OLD_FILE.read_text())
        app.execute("CREATE VIEW firsts AS SELECT * FROM lists WHERE rank = 1")
    assert publish(sqlite, release(1, users=3)) == 0
    publish(sqlite, release(2, users=2, extra=", 'x' AS reason"), erasures=1)
    assert sqlite("SELECT * FROM firsts ORDER BY 1") == [("u0", 1, 2, "x"), ("u1", 1, 2, "x")]
    assert b"u2" not in bytes_of(tmp_path / "app.sqlite")
