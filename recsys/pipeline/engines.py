"""Opens the engine that the settings name. On Dask, the same tasks run on the same blocks."""

import logging
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits

from recsys.config.operations import Compute
from recsys.errors import ConfigError, RecsysError
from recsys.kernels.engine import Engine, Pending
from recsys.machine import thread_count
from recsys.pipeline.code_version import code_version

COMPUTING_LIBRARIES = "numpy", "scipy", "numba"
CONNECT_SECONDS = 10
WORKER_SECONDS = 60
"""How long a run waits while the cluster has no worker at all."""


@contextmanager
def open_engine(settings: Compute) -> Iterator[Engine]:
    threads = thread_count(settings.threads)
    with ExitStack() as resources:
        resources.enter_context(threadpool_limits(1))
        if settings.engine == "threads":
            yield Engine(threads)
        else:
            yield DaskEngine(_connect(settings.address, threads, resources), threads)


def _connect(address: str, threads: int, resources: ExitStack) -> Any:
    try:
        import dask
        from distributed import Client, LocalCluster
    except ImportError:
        raise ConfigError(
            'compute.engine = "dask" needs the cluster extra: pip install ".[cluster]".'
        ) from None
    # Tasks are meant to be large: each is sent once, and serves many blocks.
    resources.enter_context(
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})
    )
    where = address or resources.enter_context(
        LocalCluster(
            n_workers=1,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.ERROR,
        )
    )
    try:
        client = resources.enter_context(
            Client(where, timeout=CONNECT_SECONDS, set_as_default=False)
        )
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        versions = list(client.run(_versions).values())
    except (OSError, ValueError, ImportError) as error:
        raise RecsysError(
            f"Cannot use the Dask cluster at {address or 'this machine'}: {error} Check "
            "compute.address, and that the cluster has workers with recsys installed."
        ) from None
    for name, own in _versions().items():
        if other := next((theirs[name] for theirs in versions if theirs[name] != own), None):
            raise RecsysError(
                f"A Dask worker has another version of {name}: {other}, where this machine has "
                f"{own}. Install the same on all."
            )
    return client


def _versions() -> dict[str, str]:
    """Of the code that a task runs. With another, a worker could give other results."""
    return {"recsys": code_version()} | {
        name: import_module(name).__version__ for name in COMPUTING_LIBRARIES
    }


class DaskEngine(Engine):
    def __init__(self, client: Any, threads: int) -> None:
        super().__init__(threads)
        self.client = client
        self.workers = sum(client.nthreads().values())

    def local(self) -> Engine:
        return Engine(self.threads)

    @contextmanager
    def submitting(self, task: Callable[[Any], Any]) -> Iterator[Callable[[Any], Pending]]:
        # A task, not scattered data: the scheduler can then remake it when a worker dies. Each
        # worker fetches it once, and keeps it for as long as this handle lives.
        shared = self.client.submit(pickle.loads, pickle.dumps(task, protocol=5), pure=False)
        try:
            yield lambda block: _Block(
                self.client.submit(_call, shared, block, pure=False), self.client
            )
        finally:
            shared.release()


class _Block:
    def __init__(self, future: Any, client: Any) -> None:
        self.future, self.client = future, client

    def result(self) -> Any:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        try:
            while True:
                try:
                    return self.future.result(timeout=WORKER_SECONDS)
                except TimeoutError:
                    self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (KilledWorker, FutureCancelledError, OSError) as error:
            raise RecsysError(
                f"The Dask cluster failed, and nothing was published: {error}"
            ) from None


def _call(task: Callable[[Any], Any], block: Any) -> Any:
    # Set and left so: restoring it would race with the worker's other threads.
    threadpool_limits(1)
    return task(block)
