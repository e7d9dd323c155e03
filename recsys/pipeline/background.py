"""Fits a stage on one further thread while the stages before it are computed.

Much of training keeps only one core busy, and so does part of every other stage.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from recsys.kernels.engine import Engine
from recsys.models.component import Fitter
from recsys.models.listening import Listening

MOST_ROWS = 10_000_000
"""With more, the gain in time is small, and not worth the memory of two stages at once."""


class BackgroundFit:
    """Calls `fit` once: early on one thread if that pays, and else when its result is wanted."""

    def __init__(self, fit: Callable[[Fitter], Any]) -> None:
        self._fit, self._engine, self._thread = fit, Engine(1), ThreadPoolExecutor(1)
        self._started: Future[Any] | None = None

    def start_if_worthwhile(self, fitter: Fitter) -> None:
        data, engine = fitter.data, fitter.engine
        small = data.listens.nnz + data.ratings.nnz <= MOST_ROWS
        if not self._started and small and engine.threads > 1 and engine.local() is engine:
            fitter.fit(Listening)  # so that both threads share what is derived from it
            self._started = self._thread.submit(self._fit, fitter.using(self._engine))

    def result(self, fitter: Fitter) -> Any:
        if not self._started:
            return self._fit(fitter)
        # The other stages are done, so it may have all their threads.
        self._engine.threads = self._engine.workers = fitter.engine.threads
        self._engine.on_progress = fitter.engine.on_progress
        started, self._started = self._started, None
        return started.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._engine.stopped = True
        self._thread.shutdown()
