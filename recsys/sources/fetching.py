"""A fetch: read every source, then store all the rows and all the positions in one transaction."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from recsys.config import Config
from recsys.errors import BusyError, ConfigError, RecsysError, SourceError
from recsys.importing.summary import ImportSummary
from recsys.sources.progress import Progress, read_progress, save_progress
from recsys.sources.pulling import Pulled, pull
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, limit_resources, literal, transaction
from recsys.warehouse.scratch import scratch_folder

log = logging.getLogger(__name__)

ATTEMPTS = 3
MEMORY_BYTES = 500 << 20
NAMED_FIRST = "users", "artists"
"""Other tables may give an artist by a name that these supply."""


def fetch_sources(
    config: Config, names: Sequence[str] = (), restart: bool = False
) -> dict[str, ImportSummary]:
    """Fetch the named sources, or all. `restart` disregards what they have delivered before."""
    sources = config.settings.sources
    if unknown := [name for name in names if name not in sources]:
        raise ConfigError(
            f"There is no source {unknown[0]}. {config.path} has: {', '.join(sources) or 'none'}."
        )
    chosen = [name for name in sources if name in names or not names]
    chosen.sort(key=lambda name: sources[name].table not in NAMED_FIRST)
    for _ in range(ATTEMPTS):
        if (summaries := _attempt(config, chosen, restart)) is not None:
            for name, summary in summaries.items():
                log.info("Fetched %s. %s", name, " ".join(str(summary).split()))
            return summaries
    raise BusyError("Other commands keep fetching the same sources. Try again.")


def _attempt(config: Config, names: list[str], restart: bool) -> dict[str, ImportSummary] | None:
    """None if another fetch or a restore moved a position meanwhile."""

    def progress_in(db: Connection) -> dict[str, Progress]:
        found = {}
        for name in names:
            with _naming(name):
                found[name] = (
                    Progress() if restart else read_progress(db, name, config.settings.sources)
                )
        return found

    with open_warehouse(config, read_only=True) as db:
        progress = progress_in(db)
    with ExitStack() as staging:
        pulled = {}
        for name in names:
            with _naming(name):
                pulled[name] = pull(config, name, progress[name], staging)
        with open_warehouse(config) as db:
            if progress_in(db) != progress:
                return None
            limit_resources(db, config.settings.compute, MEMORY_BYTES)
            spill = staging.enter_context(scratch_folder(config))
            db.execute(f"SET temp_directory = {literal(spill)}")
            with transaction(db):
                summaries = {n: _store(config, db, n, progress[n], pulled[n]) for n in names}
            db.execute("CHECKPOINT")  # closing would say nothing if the disk were full
    return summaries


def _store(
    config: Config, db: Connection, name: str, progress: Progress, pulled: Pulled
) -> ImportSummary:
    source = config.settings.sources[name]
    with _naming(name):
        save_progress(db, name, source, progress, pulled.marks, pulled.files)
        summaries = [step(db) for step in pulled.steps] or [ImportSummary(source.table)]
    total = summaries[0]
    for summary in summaries[1:]:
        for what, count in vars(summary).items():
            if type(count) is int or what == "left_out":
                setattr(total, what, getattr(total, what) + count)
    return total


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (RecsysError, OSError) as error:
        raise SourceError(name, error) from None
