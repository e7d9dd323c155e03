"""Sources that list users to erase, and what erasure does to the record of other sources."""

import pytest

from recsys.errors import HeldError
from tests.connections.sourced import Sourced, day
from tests.connections.test_query_sources import configure


def files_that_mention(project, text):
    files = [path for path in project.config.data_dir.rglob("*") if path.is_file()]
    return [path for path in files if text.encode() in path.read_bytes()]


@pytest.mark.parametrize("command", ["fetch", "run"])
def test_whoever_the_app_lists_is_erased(pg, released, command):
    pg("CREATE TABLE gone AS SELECT * FROM (VALUES (1, 'erase-me'), (2, NULL)) AS t(id, user_id)")
    configure(released, gone={"table": "forget", "url": pg.url, "query": "TABLE gone"})
    assert "erase-me" in released.lists()
    released.cli(command)
    assert "erase-me" not in released.lists()
    assert files_that_mention(released, "erase-me") == []
    summary = released.api().fetch()["gone"]
    assert (summary.added, summary.unchanged, summary.rejected) == (0, 1, 1)


@pytest.mark.parametrize(
    ("users", "listed", "is_held"), [(200, 100, False), (1010, 101, False), (1000, 101, True)]
)
def test_erasing_very_many_needs_accept(pg, empty, users, listed, is_held):
    numbers = "SELECT n AS user_id FROM generate_series({}, {}) n".format
    gone = {"table": "forget", "url": pg.url, "query": numbers(-500, listed)}  # most never came
    configure(empty, gone=gone, users={"table": "users", "url": pg.url, "query": numbers(1, users)})
    if is_held:
        for _ in range(2):
            with pytest.raises(HeldError, match="would erase 101 of 1,000 users"):
                empty.api().fetch()
        assert empty.warehouse("SELECT count(*) FROM users") == [(users,)]
    empty.api().fetch(accept=is_held)
    assert empty.warehouse("SELECT count(*) FROM users") == [(users - listed,)]


def test_a_file_can_list_users_to_erase(empty):
    empty.insert("users", [("ann",), ("erase-me",)])
    (empty.folder / "gone.csv").write_text("user_id\nerase-me\n")
    configure(empty, gone={"table": "forget", "files": "gone.csv"})
    empty.api().fetch()
    assert empty.warehouse("SELECT user_id FROM users") == [("ann",)]


@pytest.mark.parametrize("user", ["erase-me", "7777777777777777"])
@pytest.mark.parametrize("setting", [{"since_column": "user_id"}, {"key": ["user_id"]}])
def test_an_erased_id_is_in_no_table_and_no_file(pg, empty, user, setting):
    kind = "bigint" if user.isdigit() else "text"
    columns = f"id int, user_id {kind}, artist_id text, played_at timestamp"
    plays = Sourced(pg, empty, "plays", columns, **setting)
    plays.add((1, "5", "x", day(1)), (2, user, "x", day(1)))
    plays.fetch()
    empty.api().forget(user)
    for change in "SELECT 1", "UPDATE t SET id = id + 1":
        assert plays.fetch(change) == [f"5 x {day(1)}"]
        assert files_that_mention(empty, user) == []
        for (table,) in empty.warehouse("SHOW TABLES"):
            rows = str(empty.warehouse(f"FROM {table}"))
            assert user not in rows
            assert str(7777777777777777 // 16) not in rows
