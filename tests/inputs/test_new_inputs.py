"""An input that is only declared is created, imported, fetched, pulled, erased and backed up."""

import multiprocessing
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

from docs.generate import tables_page
from recsys import Recommender, RecsysError
from recsys.cli.main import cli
from recsys.data.inputs import fingerprints_of, learned_from, rule_fingerprints
from recsys.errors import HeldError
from recsys.warehouse.changed_users import pull_users, user_checksums
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.fingerprints import measure_inputs
from recsys.warehouse.rules import rules_checksum
from recsys.warehouse.snapshot import pull
from tests.inputs.toys import declare_toys
from tests.operations.traces import stored_values

MAY, JUNE = datetime(2024, 5, 1), datetime(2024, 6, 1)


@pytest.fixture(scope="module")
def newer():
    """Calls a function in a process whose recsys has the toy inputs. This process's has not."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=declare_toys) as process:
        yield lambda *call, **options: process.submit(*call, **options).result()


@pytest.fixture
def upgraded(project, newer):
    project.insert("users", [("ann",), ("bob",)])
    project.insert("artists", [("a", "Alder"), ("b", "Birch")])
    newer(command, project, "runs")
    return project


def command(project, name, *arguments, **options):
    return getattr(Recommender(project.config.path), name)(*arguments, **options)


def reading(project, function, *arguments):
    with open_warehouse(project.config) as db:
        return function(db, *arguments)


def entries(snapshot, name):
    matrix = snapshot.data.matrices[name].tocoo()
    users, artists = snapshot.user_ids.to_pylist(), snapshot.artist_ids.to_pylist()
    cells = zip(matrix.row, matrix.col, matrix.data, strict=True)
    return {(users[row], artists[column]): value for row, column, value in cells}


def test_it_is_imported_fetched_pulled_erased_and_backed_up(upgraded, newer, tmp_path_factory):
    project, outside = upgraded, tmp_path_factory.mktemp("outside")
    file = outside / "saved.csv"
    file.write_text(
        "Date,User,Artist Name,Folder\n"
        "2024-05-01,ann,Alder,old\n2024-05-01,ann,Alder,new\n2024-06-01,ann,Alder,\n"
        "2024-05-01,leaving-user,Birch,\n"
    )
    summary = newer(command, project, "import_files", "bookmarks", file)
    assert (summary.added, summary.merged, summary.new_users) == (3, 1, 1)
    assert project.warehouse("FROM bookmarks WHERE folder NOT NULL") == [("ann", "a", MAY, "new")]

    with closing(sqlite3.connect(outside / "app.db")) as app, app:
        app.execute("CREATE TABLE saved AS SELECT 'bob' AS uid, 'b' AS aid, '2024-06-01' AS ts")
    with project.config.path.open("a") as settings:
        settings.write(
            '[sources.saved]\ntable = "bookmarks"\nquery = "SELECT * FROM saved"\n'
            f'url = "sqlite:///{outside}/app.db"\n'
        )
    assert [newer(command, project, "fetch")["saved"].added for _ in range(2)] == [1, 0]

    snapshot = newer(reading, project, pull)
    staying = {("ann", "a"): 2, ("bob", "b"): 1}
    assert entries(snapshot, "bookmarks.saves") == staying | {("leaving-user", "b"): 1}
    assert entries(snapshot, "bookmarks.filed") == {("ann", "a"): 1}

    newer(command, project, "backup", outside / "backup")
    assert newer(command, project, "forget", "leaving-user")
    assert "leaving-user" not in stored_values(project.config.warehouse)
    assert newer(command, project, "import_files", "bookmarks", file).added == 0

    project.warehouse("DELETE FROM bookmarks")
    newer(command, project, "restore", outside / "backup")
    assert entries(newer(reading, project, pull), "bookmarks.saves") == staying


def import_command(project, *arguments):
    result = CliRunner().invoke(cli, ["--config", str(project.config.path), "import", *arguments])
    return result.exit_code, result.output


def test_a_rule_is_imported_by_the_command_and_outlives_a_restore(
    upgraded, newer, tmp_path_factory
):
    outside = tmp_path_factory.mktemp("outside")
    newer(command, upgraded, "backup", outside / "backup")
    (outside / "rules.csv").write_text("artist_id,pin\na,3\nb,\n")
    status, output = newer(import_command, upgraded, "spotlights", str(outside / "rules.csv"))
    assert status == 0, output
    assert newer(reading, upgraded, rules_checksum)
    newer(command, upgraded, "restore", outside / "backup")
    kept = upgraded.warehouse("SELECT artist_id, pin FROM spotlights ORDER BY 1")
    assert kept == [("a", 3), ("b", None)]


def test_its_rows_follow_an_artist_who_gets_an_id(upgraded, newer):
    saved = pa.table({"user_id": ["ann"], "artist_name": ["Cedar"], "saved_at": [MAY]})
    newer(command, upgraded, "import_frame", "bookmarks", saved)
    listed = pa.table({"artist_id": ["c"], "name": ["Cedar"]})
    newer(command, upgraded, "import_frame", "artists", listed)
    assert upgraded.warehouse("SELECT artist_id FROM bookmarks") == [("c",)]


def test_the_pull_merges_aliases_and_takes_in_the_ids_of_events(upgraded, newer):
    upgraded.insert("artist_aliases", [("a2", "a")])
    upgraded.insert("bookmarks", [("ann", "a", MAY), ("ann", "a2", JUNE), ("new", "c", None)])
    snapshot = newer(reading, upgraded, pull)
    assert entries(snapshot, "bookmarks.saves") == {("ann", "a"): 2, ("new", "c"): 1}
    assert snapshot.data.matrices["bookmarks.filed"].shape == snapshot.data.listens.shape == (3, 3)


def test_other_inputs_are_pulled_as_columns(upgraded, newer):
    empty = newer(reading, upgraded, pull).data.tables["spotlights"]
    assert [len(column) for column in empty.values()] == [0] * 5
    upgraded.insert("artist_aliases", [("b2", "b")])
    rules = [("b", "bob", "hi", MAY), ("b2", "bob", None, JUNE), ("a", None, None, None)]
    upgraded.insert("spotlights", [*rules, ("unknown", None, "", MAY), ("a", "nobody", "", MAY)])
    data = newer(reading, upgraded, pull).data
    assert (data.users, data.artists) == (2, 2)
    seconds = [np.nan, JUNE.replace(tzinfo=UTC).timestamp()]
    expected = {"artist_id": [0, 1], "user_id": [-1, 1], "note": [None, "hi"], "ends_at": seconds}
    expected["pin"] = [np.nan] * 2
    np.testing.assert_equal({n: list(c) for n, c in data.tables["spotlights"].items()}, expected)
    assert newer(holds_its_arrays, data)


def holds_its_arrays(data):
    saves, filed, _ = data.arrays_of("bookmarks")
    matrices = saves is data.matrices["bookmarks.saves"] and filed is not saves
    return matrices and data.arrays_of("spotlights")[0] is data.tables["spotlights"]


def test_a_change_is_seen_and_traced_to_its_user(upgraded, newer):
    def changes(table, row):
        def measure():
            sums = newer(reading, upgraded, user_checksums).to_pylist()
            found = {(each["user_id"], name): each[name] for each in sums for name in each}
            return found | newer(reading, upgraded, measure_inputs).fingerprints

        before = measure()
        upgraded.insert(table, [row])
        return {key for key, value in measure().items() if before.get(key) != value}

    assert changes("bookmarks", ("ann", "a")) == {
        "bookmarks",
        *(("ann", "checksum"), ("ann", "activity")),
    }
    assert changes("spotlights", ("a", "bob")) == {"spotlights", ("bob", "checksum")}
    assert changes("spotlights", ("a", "nobody")) == {"spotlights"}
    assert newer(fingerprints_of, "bookmarks") == ["bookmarks", "artist_aliases"]
    assert "spotlights" in newer(rule_fingerprints)
    assert "bookmarks" in newer(learned_from)


def narrowed_then_whole(db):
    narrowed = pull_users(db, pa.array(["bob"]), pa.array(["ann", "bob"]), pa.array(["a"]), 0)
    return narrowed, pull(db)


def test_a_refresh_pulls_only_the_wanted_users_rows(upgraded, newer):
    upgraded.insert("bookmarks", [("ann", "a"), ("bob", "b")])
    narrowed, whole = newer(reading, upgraded, narrowed_then_whole)
    assert entries(narrowed, "bookmarks.saves") == {("bob", "b"): 1}
    assert len(entries(whole, "bookmarks.saves")) == 2


def test_the_gate_watches_events_and_lets_rules_go(service, newer):
    newer(command, service, "runs")
    service.warehouse("INSERT INTO bookmarks SELECT user_id, artist_id, NULL, NULL FROM listens")
    service.warehouse("INSERT INTO spotlights (artist_id) SELECT artist_id FROM artists")
    assert newer(command, service, "run").status == "published"
    service.warehouse("DELETE FROM spotlights")
    assert newer(command, service, "run").status == "published"
    service.warehouse("INSERT INTO bookmarks FROM bookmarks")
    with pytest.raises(HeldError, match="rows of bookmarks were inserted a second time"):
        newer(command, service, "run")
    service.warehouse("DELETE FROM bookmarks")
    with pytest.raises(HeldError, match="bookmarks shrank"):
        newer(command, service, "run")


def test_the_manual_lists_it(newer):
    columns = "`user_id`, `artist_id`, *`saved_at`*, *`folder`*"
    assert f"| `bookmarks` | event | {columns} |" in newer(tables_page)


def test_an_older_recsys_refuses_the_warehouse(upgraded):
    with pytest.raises(RecsysError, match=r"newer recsys .* input table bookmarks"):
        upgraded.api().runs()


def test_a_dropped_table_is_created_again(upgraded, newer):
    upgraded.warehouse("DROP TABLE bookmarks")
    newer(command, upgraded, "runs")
    with pytest.raises(duckdb.ConstraintException):
        upgraded.insert("bookmarks", [("ann", None)])


@pytest.mark.parametrize("form", ["TABLE", "VIEW"])
def test_a_users_own_table_is_not_taken_over(project, newer, form):
    project.warehouse(f"CREATE {form} Spotlights AS SELECT 'mine' AS artist_id")
    with pytest.raises(RecsysError, match=r"`spotlights` that recsys did not create.*Rename"):
        newer(command, project, "runs")
    assert project.api().runs().empty  # the older version still opens it

    project.warehouse(f"ALTER {form} spotlights RENAME TO my_spotlights")
    newer(command, project, "runs")
    assert project.warehouse("FROM my_spotlights") == [("mine",)]
    assert project.warehouse("FROM spotlights") == []
