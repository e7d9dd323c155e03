"""Kills and full disks: readers keep a whole release, and the next run needs no help."""

import os
import random
import signal
import subprocess

import pytest

from tests.processes import run_python
from tests.project import COMMAND, Project

# Runs the command line, and dies by SIGKILL just before its nth change to the data folder, or a
# few milliseconds after, which lands inside DuckDB's own writes.
DYING = """
import os, signal, sys, threading
left, delay = int(sys.argv.pop(1)), float(sys.argv.pop(1))
def die():
    os.kill(os.getpid(), signal.SIGKILL)
def count(event, arguments):
    global left
    if event in ("os.rename", "os.link", "shutil.copyfile") and "data" in str(arguments[1]):
        print(arguments[1], flush=True)
        left -= 1
        if left == 0:
            threading.Timer(delay, die).start() if delay else die()
sys.addaudithook(count)
from recsys.cli.main import main
main()
"""
INPUTS = (
    "SELECT count(*), sum(play_count), (SELECT count(*) FROM ratings), (SELECT count(*) FROM "
    "trust_edges) FROM listens"
)


def dying(project, point, delay, *arguments):
    return run_python("-c", DYING, point, delay, *arguments, cwd=project.folder)


def leftovers(project):
    return [path for path in project.config.releases.iterdir() if not path.name.isdigit()]


@pytest.mark.parametrize("seed", range(2))
def test_a_run_killed_at_any_point(service, seed):
    short = service.results()
    changes = dying(service, 0, 0, "run", "--set", "lists.length=21").stdout.splitlines()
    long, inputs = service.results(), service.warehouse(INPUTS)
    commit = next(i for i, path in enumerate(changes, 1) if path.endswith("data/published.duckdb"))
    chance = random.Random(seed)
    points = [(point, 0) for point in range(commit - 3 + seed, commit + 2, 2)]
    points += [(commit, chance.uniform(0.001, 0.05)) for _ in range(2)]
    points += [(chance.randint(2, commit - 1), chance.uniform(0.001, 0.02)) for _ in range(7)]
    fates = set()
    for point, delay in points:
        service.api().run()
        before = service.live()
        done = dying(service, point, delay, "run", "--set", "lists.length=21")
        assert done.returncode == -signal.SIGKILL
        committed = service.live() != before
        assert service.results() == (long if committed else short)
        record = service.api().run(force=True)
        assert record.status == "published"
        assert service.statuses()[-2:] == ["published" if committed else "interrupted", "published"]
        assert service.warehouse(INPUTS) == inputs
        assert service.edges_agree()
        assert not leftovers(service)
        fates.add(committed)
    assert fates == {True, False}


def test_any_command_writes_back_after_a_death_past_the_rename(service):
    changes = dying(service, 0, 0, "run", "--force").stdout.splitlines()
    commit = next(i for i, path in enumerate(changes, 1) if path.endswith("data/published.duckdb"))
    killer = DYING.replace(
        "threading.Timer(delay, die).start() if delay else die()", "os.fsync = lambda _: die()"
    )
    run_python("-c", killer, commit, 0, "run", "--force", cwd=service.folder)
    assert service.live() == 3
    assert not service.edges_agree()
    service.cli("status")
    assert service.edges_agree()
    assert service.statuses() == ["published"] * 3


@pytest.fixture(scope="module")
def with_a_secret(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("secret")).fill()
    project.warehouse(
        "INSERT INTO listens SELECT 'secret-id', artist_id, 1, NULL FROM artists LIMIT 9"
    )
    project.api().run()
    return project


@pytest.mark.parametrize("point", [1, 2, 4, 5, 6, 7, 8])
def test_an_erasure_that_was_killed_is_finished_by_the_next_command(with_a_secret, tmp_path, point):
    project = with_a_secret.copy_to(tmp_path)
    assert dying(project, point, 0, "forget", "secret-id", "--yes").returncode == -signal.SIGKILL
    project.api().runs()
    assert not [
        path for path in project.config.data_dir.rglob("*.*") if b"secret-id" in path.read_bytes()
    ]
    assert len(project.lists()) == 60


def check_full_disk(project, attempts):
    before, inputs = project.results(), project.warehouse(INPUTS)
    failures = 0
    for attempt in attempts:
        done = attempt()
        assert "Traceback" not in done.stderr, done.stderr
        failures += done.returncode != 0
        assert project.results() == before
        assert project.api().run(force=True).status == "published"
        assert project.warehouse(INPUTS) == inputs
        assert project.edges_agree()
        assert "running" not in project.statuses()
        assert not leftovers(project)
    assert failures >= 2


def forced_run(project, prelude=""):
    script = f"{prelude}\nfrom recsys.cli.main import main; main()"
    return run_python("-c", script, "run", "--force", cwd=project.folder)


def test_writes_that_fail_past_a_file_size_limit(service):
    def limited(size):
        limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
        return lambda: forced_run(service, limit)

    check_full_disk(service, [limited(size) for size in (100, 10_000, 600_000)])


def test_a_disk_that_fills_up(project):
    disk = project.folder / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("this account cannot mount a small file system")
    try:
        small = Project(disk).fill()
        small.api().run()

        def leaving(free):
            def attempt():
                space = os.statvfs(disk)
                (disk / "ballast").write_bytes(bytes(space.f_bavail * space.f_frsize - free))
                done = forced_run(small)
                (disk / "ballast").unlink()
                return done

            return attempt

        check_full_disk(
            small, [leaving(kilobytes << 10) for kilobytes in (0, 40, 700, 1500, 2500, 3500)]
        )
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_sigterm_stops_a_run_cleanly(project):
    project.fill(users=1500, artists=2000, listens_per_user=50)
    with subprocess.Popen(
        [*COMMAND, "run"], cwd=project.folder, stderr=subprocess.PIPE, text=True
    ) as run:
        assert any(line.startswith("friends") for line in run.stderr)
        run.terminate()
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 1
    assert project.statuses() == ["interrupted"]
    assert not leftovers(project)
