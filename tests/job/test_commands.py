"""The look-ups, the demo and the worked queries, as users call them."""

import subprocess
import sys

import duckdb
import pytest

from recsys.bundled_files import ROOT
from recsys.cli.main import cli
from tests.processes import run_python
from tests.project import Project


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("served")).fill()
    project.warehouse(
        "UPDATE artists SET name = '[bold]<b>=' || artist_id; UPDATE users SET name = "
        "'User ' || user_id"
    )
    project.configure(cfbis__input="ratings")
    project.api().run()
    return project


def test_recommend(served):
    rows = served.json("recommend", "1")
    assert [row["artist_id"] for row in rows] == served.lists()["1"]
    assert f"[bold]<b>={rows[0]['artist_id']}" in served.cli("recommend", "1").stdout


def test_an_unknown_user_gets_the_popular_list_and_a_note(served):
    done = served.cli("recommend", "nobody", "--format", "csv")
    popular = served.published("SELECT artist_id FROM popular_artists ORDER BY rank")
    assert [line.split(",")[1] for line in done.stdout.splitlines()[1:]] == [
        artist for (artist,) in popular
    ]
    assert "popular" in done.stderr


@pytest.mark.parametrize("command", [["similar"], ["predict", "1"], ["explain", "1"]])
def test_an_unknown_artist_is_an_error(served, command):
    assert "no artist" in served.cli(*command, "nothing", expect=1).stderr


def test_similar_takes_an_id_or_a_name(served):
    nearest = "SELECT artist_id, neighbor_id FROM {} WHERE rank = 1"
    artist, neighbor = served.published(nearest.format("similar_artists"))[0]
    assert served.json("similar", artist)[0]["neighbor_id"] == neighbor
    assert served.json("similar", f"[BOLD]<b>={artist}")[0]["neighbor_id"] == neighbor
    artist, neighbor = served.published(nearest.format("artist_neighbors"))[0]
    assert artist in [row["neighbor_id"] for row in served.json("similar", neighbor, "--reverse")]


def test_friends(served):
    user = served.published("SELECT user_id FROM inferred_trust_edges")[0][0]
    rows = served.json("friends", user)
    known = served.warehouse(
        "SELECT friend_id, source FROM expanded_trust_edges WHERE user_id = ?", [user]
    )
    assert {
        (row["friend_id"], row["source"]) for row in rows if row["source"] != "suggested"
    } == set(known)
    assert [row["rank"] for row in rows if row["source"] == "suggested"] == list(range(1, 11))
    assert all(row["name"] == f"User {row['friend_id']}" for row in rows)


def test_predict_agrees_with_the_published_table(served):
    user, artist, rating = served.published(
        "SELECT user_id, artist_id, rating FROM predicted_ratings"
    )[7]
    assert served.json("predict", user, artist)[0]["rating"] == pytest.approx(rating, abs=1e-6)
    rows = served.json(
        "predict", "--pairs", "-", input=f"user_id,artist_id\nx,y\n{user},{artist}\n"
    )
    assert (rows[0]["source"], rows[1]["rating"]) == ("baseline", pytest.approx(rating, abs=1e-6))


def test_predictions_from_play_counts_say_so(project):
    project.fill(rated_share=0).api().run(only="neighbors")
    assert project.json("predict", "1", "1")[0]["source"].endswith("_from_listens")


def test_sql_is_read_only(served):
    assert served.json("sql", "SELECT count(*) AS n FROM popular_artists") == [{"n": 20}]
    assert served.json("sql", "--warehouse", "SELECT count(*) AS n FROM users") == [{"n": 60}]
    for statement in "DELETE FROM users", "SELECT 1; DROP TABLE users", "COPY users TO 'users.csv'":
        assert "read-only" in served.cli("sql", "--warehouse", statement, expect=1).stderr
    assert "listens" in served.cli("sql", "FROM listens", expect=1).stderr


def test_look_ups_need_no_lock(served):
    with duckdb.connect(served.config.warehouse):
        for command in (
            ["recommend", "x"],
            ["friends", "1"],
            ["predict", "1", "1"],
            ["explain", "1", "1"],
            ["status"],
        ):
            assert served.cli(*command, timeout=50).stdout


def test_look_ups_import_nothing_heavy(served):
    for command in ["--help"], ["recommend", "1"], ["status"]:
        arguments = [sys.executable, "-X", "importtime", "-m", "recsys", *command]
        log = subprocess.run(
            arguments, cwd=served.folder, capture_output=True, text=True, check=True
        ).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "click" in imported
        assert not imported & {"numpy", "pandas", "pyarrow", "numba", "sqlalchemy", "scipy"}


@pytest.mark.parametrize(
    "path",
    sorted(path for path in (ROOT / "sql/examples").glob("*.sql") if path.stem != "from_picks"),
    ids=lambda path: path.stem,
)
def test_worked_queries(served, path):
    artist = served.published("SELECT artist_id FROM artist_neighbors")[0][0]
    given = {
        name: value
        for name, value in {"user_id": "1", "artist_id": artist}.items()
        if f"${name}" in path.read_text()
    }
    rows = served.published(path.read_text(), given)
    if given:
        assert rows[0][0] == 1
        assert rows[0][2] == f"[bold]<b>={rows[0][1]}"
    else:
        assert rows[0][:2] == ("all", 60 * 20)


def test_runs_shows_stages_settings_and_audits(served):
    [run] = served.json("runs", "1")
    assert (run["status"], run["settings"]["lists"]["length"], run["row_counts"]["users"]) == (
        "published",
        20,
        60,
    )
    assert run["audits"]["invariants"]["recommendations"]["nothing_known"] == 0
    rows = {stage["stage"]: stage["row_count"] for stage in run["stages"]}
    [(similar,)] = served.published("SELECT count(*) FROM similar_artists")
    assert rows["recommendations"] == 60 * 20 + 20 + similar
    assert "peak_memory_mb" in served.cli("runs", "1").stdout


def test_every_command_has_an_example():
    groups = [getattr(command, "commands", {"": command}) for command in cli.commands.values()]
    assert all("recsys " in command.help for group in groups for command in group.values())


def test_demo_keeps_to_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("RECSYS_PUBLISH_URL", f"sqlite:///{tmp_path}/app.sqlite")

    def demo(*arguments):
        return run_python("-m", "recsys", "demo", *arguments, cwd=tmp_path)

    for _ in range(2):
        assert "Recommended for user 1" in demo("--users", "60").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["recsys-demo"]
    assert "a folder of its own" in demo(".").stderr


def test_commands_before_init_and_before_a_run_say_what_to_do(project, tmp_path):
    assert "recsys init" in project.cli("--config", "elsewhere.toml", "run", expect=1).stderr
    assert "recsys run" in project.cli("recommend", "1", expect=1).stderr
    project.config.warehouse.unlink()
    assert "recsys init" in project.cli("run", expect=1).stderr
