"""Runs a task over blocks of rows. Blocks depend on the data alone, never on the thread count."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from recsys.data.sparse import Array

Block = TypeVar("Block")
SomeBlock = TypeVar("SomeBlock", covariant=True)
Result = TypeVar("Result")

BLOCK_ROWS = 4096
BLOCK_ENTRIES = 1 << 21
AHEAD_PER_WORKER = 8


def row_blocks(rows: Array, entries_per_row: int = 1) -> list[Array]:
    """`rows` in blocks that are small enough to share out and to hold the results of."""
    size = min(BLOCK_ROWS, max(256, len(rows) // 16), _most_rows(entries_per_row))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def row_pieces(count: int, entries_per_row: int) -> list[Array]:
    """The rows up to `count` in as few pieces as memory allows, for one task to take in turn."""
    size = _most_rows(entries_per_row)
    return [np.arange(at, min(at + size, count), dtype=np.int32) for at in range(0, count, size)]


def _most_rows(entries_per_row: int) -> int:
    return max(1, BLOCK_ENTRIES // max(entries_per_row, 1))


@cache
def _thread_pools() -> ThreadpoolController:
    """Found once, since the search of the loaded libraries takes as long as a small task."""
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)

    return ThreadpoolController()


class Blocks(Protocol[SomeBlock]):
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[SomeBlock]: ...


class Pending(Protocol):
    def result(self) -> Any: ...


class Engine:
    """Blocks on a thread pool. Kernels release the GIL, so threads run side by side."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = self.workers = threads
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self.stopped = False
        """Another thread sets this to end the work at its next block."""

    def map(self, task: Callable[[Block], Result], blocks: "Blocks[Block]") -> Iterator[Result]:
        """`task(block)` for each block, in order. Only a few results wait to be taken."""
        with self.submitting(task) as submit:
            waiting = iter(blocks)
            pending = deque(map(submit, islice(waiting, AHEAD_PER_WORKER * self.workers)))
            for done in range(1, len(blocks) + 1):
                if self.stopped:
                    raise CancelledError
                result = pending.popleft().result()
                pending.extend(map(submit, islice(waiting, 1)))
                self.on_progress(done, len(blocks))
                yield result

    def together(self, *tasks: Callable[[], Any]) -> list[Any]:
        """Run a few different tasks side by side in this process, and return their results."""
        return list(self.local().map(lambda task: task(), tasks))

    def local(self) -> "Engine":
        """An engine for work that is not worth sending elsewhere."""
        return self

    @contextmanager
    def submitting(self, task: Callable[[Any], Any]) -> Iterator[Callable[[Any], Pending]]:
        """A function that starts `task` on a block. Another engine overrides this."""
        pool = ThreadPoolExecutor(self.threads)
        try:
            # One BLAS thread per task: more would oversubscribe, and would change the rounding.
            with _thread_pools().limit(limits=1):
                yield lambda block: pool.submit(task, block)
        finally:
            pool.shutdown(cancel_futures=True)
