"""Dask, with a real scheduler and two worker processes on loopback."""

import socket
import subprocess
import sys

import pytest
from distributed import Client

from recsys import RecsysError
from recsys.pipeline.job import run_job
from recsys.pipeline.plan import Request


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", *common]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL
        )
        for arguments in (["scheduler", "--port", str(port), *common], worker, worker)
    ]
    try:
        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_tables_equal_the_threaded_runs_even_when_a_worker_dies(project, cluster):
    address, workers = cluster
    project.fill(users=700, artists=600, listens_per_user=25).api().run()
    threaded = project.results()

    def kill_a_worker(stage, done, total):
        if (stage, done) == ("predictions", 1):
            assert done < total
            workers[0].kill()

    config = project.config.changed({"compute.engine": "dask", "compute.address": address})
    run_job(config, Request(force=True), kill_a_worker)
    assert workers[0].poll() is not None
    assert (project.live(), project.results()) == (2, threaded)


def test_a_local_cluster_starts_when_there_is_no_address(service):
    threaded = service.results()
    service.cli("run", "--force", "--set", "compute.engine=dask", timeout=300)
    assert (service.live(), service.results()) == (2, threaded)


def test_an_unreachable_scheduler_publishes_nothing(service, monkeypatch):
    monkeypatch.setattr("recsys.pipeline.engines.CONNECT_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(RecsysError, match=f"Dask cluster at {address}"):
            service.api(compute__engine="dask", compute__address=address).run(force=True)
    assert (service.live(), service.statuses()) == (1, ["published", "failed"])
