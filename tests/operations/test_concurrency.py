"""Readers, imports and operators while the job runs."""

import subprocess
import sys

import duckdb
import pytest

from recsys.pipeline.job import run_job
from recsys.pipeline.plan import Request

READER = """
import duckdb, pathlib, time
seen = set()
print("ready", flush=True)
while not pathlib.Path("stop").exists():
    with duckdb.connect("data/published.duckdb", read_only=True) as db:
        [(run_id,)] = db.execute("SELECT run_id FROM release").fetchall()
        for table in "feltpn_recommendations", "inferred_trust_edges":
            column = "run_id" if "edges" in table else "rank"
            assert db.execute(f"SELECT max({column}) FROM {table}").fetchall() == [(run_id,)]
    seen.add(run_id)
    if not pathlib.Path("data/state/publishing").exists():  # while it does, poll without pause
        time.sleep(0.05)
print(len(seen))
"""


def during_a_run(project, action):
    """Runs the job, and calls `action` once while it computes."""
    waiting = [action]

    def progress(stage, done, total):
        if stage == "feltpn" and waiting:
            waiting.pop()()

    record = run_job(project.config, Request(force=True), progress)
    assert not waiting
    return record


def test_a_polling_reader_never_sees_an_error_or_a_mixed_release(project):
    project.fill().api(lists__length=1).run(only=["friends", "feltpn"])
    with subprocess.Popen(
        [sys.executable, "-c", READER], cwd=project.folder, stdout=subprocess.PIPE
    ) as reader:
        try:
            reader.stdout.readline()
            for run_id in range(2, 22):
                project.api(lists__length=run_id).run(only=["friends", "feltpn"])
        finally:
            (project.folder / "stop").touch()
        releases_seen = reader.stdout.read()
    assert reader.returncode == 0
    assert int(releases_seen) >= 10


def test_an_open_reader_neither_blocks_a_run_nor_is_disturbed(service):
    query = "SELECT max(rank), (SELECT run_id FROM release) FROM recommendations"
    with duckdb.connect(service.config.published, read_only=True) as reader:
        service.cli("run", "--set", "lists.length=5", "--set", "storage.keep_releases=1")
        service.api(lists__length=6).run()
        assert reader.execute(query).fetchall() == [(20, 1)]
        assert len(service.api().recommend("1")) == 6


def test_an_import_during_a_run_shows_in_the_next(service):
    (service.folder / "new.csv").write_text("user_id,artist_id,plays\nlate,1,3\n")
    during_a_run(service, lambda: service.cli("import", "listens", "new.csv"))
    assert "late" not in service.lists()
    assert service.api().status().inputs_changed
    service.api().run()
    assert len(service.lists()["late"]) == 20


def test_runs_never_overlap_and_status_works_meanwhile(service):
    def meanwhile():
        assert "Another run" in service.cli("run", expect=4).stderr
        [status] = service.json("status")
        assert (status["release"], status["running"], status["inputs_changed"]) == (1, 2, False)

    assert during_a_run(service, meanwhile).status == "published"
    assert service.statuses() == ["published"] * 2


def test_a_block_during_a_run_holds_in_its_release(service):
    artist = service.lists()["1"][0]
    during_a_run(service, lambda: service.cli("block", "--artist", artist))
    assert service.live() == 2
    assert not service.published("FROM recommendations WHERE artist_id = ?", [artist])


def test_a_run_in_progress_does_not_bring_back_a_forgotten_user(service):
    service.insert("listens", [("secret-id", "1", 1)])
    during_a_run(service, lambda: service.cli("forget", "secret-id", "--yes"))
    assert service.live() == 2
    assert not [
        path for path in service.config.data_dir.rglob("*.*") if b"secret-id" in path.read_bytes()
    ]


def test_a_rollback_during_a_run_is_not_overwritten(service):
    service.warehouse("UPDATE listens SET play_count = 1")
    service.api().run()
    with pytest.raises(Exception, match="rolled back"):
        during_a_run(service, lambda: service.cli("rollback"))
    assert service.live() == 1
