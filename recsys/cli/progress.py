"""A progress bar for the running stage, on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from recsys.config import Config


@contextmanager
def progress_bars(config: Config) -> Iterator[Callable[[str, int, int], None] | None]:
    if not sys.stderr.isatty() or config.settings.monitor.json_logs:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task("pull", total=None)

        def show(stage: str, done: int, total: int) -> None:
            # A stage has several passes; a bar that filled up would stop its clock.
            bars.update(bar, description=stage, completed=done, total=total + 0.001)

        yield show
