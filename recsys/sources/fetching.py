"""A fetch: read every source, then store all the rows and all the progress in one transaction."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

from recsys.config import Config
from recsys.config.connections import FORGET
from recsys.errors import BusyError, ConfigError, HeldError, RecsysError, SourceError
from recsys.importing.summary import ImportSummary
from recsys.sources.bad_rows import note_bad_rows
from recsys.sources.forgetting import Forgetting
from recsys.sources.inheriting import drop_unsorted
from recsys.sources.progress import History, read_history, save_progress
from recsys.sources.pulling import Delivery, pull
from recsys.sources.storing import Storing
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, limit_resources, literal, transaction
from recsys.warehouse.scratch import scratch_folder

log = logging.getLogger(__name__)

ATTEMPTS = 3
MEMORY_BYTES = 500 << 20
ORDER = {"users": -1, "artists": -1, FORGET: 1}
"""Other tables may give an artist by a name that `artists` supplies. Erasures come last, so that
their number is compared with all the users."""


class _Stored(NamedTuple):
    summary: ImportSummary
    held: list[str]


def fetch_sources(
    config: Config, names: Sequence[str] = (), restart: bool = False, accept: bool = False
) -> dict[str, ImportSummary]:
    """Fetch the named sources, or all. `restart` reads them from the start.

    If a source has lost most of its rules, or lists very many users to erase, all else is stored
    and `HeldError` is raised, unless `accept` is set. Listed users are only recorded: whoever next
    holds the warehouse as a publisher erases them.
    """
    sources = config.settings.sources
    if unknown := [name for name in names if name not in sources]:
        raise ConfigError(
            f"There is no source {unknown[0]}. {config.path} has: {', '.join(sources) or 'none'}."
        )
    chosen = [name for name in sources if name in names or not names]
    chosen.sort(key=lambda name: ORDER.get(sources[name].table, 0))
    for _ in range(ATTEMPTS):
        if (stored := _attempt(config, chosen, restart, accept)) is not None:
            break
    else:
        raise BusyError("Other commands keep fetching the same sources. Try again.")
    for name, (summary, _held) in stored.items():
        log.info("Fetched %s. %s", name, " ".join(str(summary).split()))
    if held := [reason for each in stored.values() for reason in each.held]:
        raise HeldError(
            f"{' '.join(held)} All else was fetched. Correct the source or, if that is intended, "
            "repeat the command with --accept."
        )
    return {name: each.summary for name, each in stored.items()}


def _attempt(
    config: Config, names: list[str], restart: bool, accept: bool
) -> dict[str, _Stored] | None:
    """None if another fetch or a restore changed a source's progress meanwhile."""

    def histories_in(db: Connection) -> dict[str, History]:
        found = {}
        for name in names:
            with _naming(name):
                found[name] = read_history(db, name, config.settings.sources, restart)
        return found

    with open_warehouse(config, read_only=True) as db:
        histories = histories_in(db)
    with ExitStack() as staging:
        deliveries = {}
        for name in names:
            with _naming(name):
                deliveries[name] = pull(config, name, histories[name], restart, staging)
        with open_warehouse(config) as db:
            if histories_in(db) != histories:
                return None
            limit_resources(db, config.settings.compute, MEMORY_BYTES)
            spill = staging.enter_context(scratch_folder(config))
            db.execute(f"SET temp_directory = {literal(spill)}")
            stored = {}
            with transaction(db):
                for name, delivery in deliveries.items():
                    with _naming(name):
                        stored[name] = _store(
                            config, db, name, histories, delivery, restart, accept
                        )
                drop_unsorted(db, config.settings.sources)
            db.execute("CHECKPOINT")  # closing would say nothing if the disk were full
            bad_rows = "SELECT source, bad_rows FROM fetched_sources WHERE bad_rows > 0"
            note_bad_rows(config, dict(db.sql(bad_rows).fetchall()))
    return stored


def _store(
    config: Config,
    db: Connection,
    name: str,
    histories: dict[str, History],
    delivery: Delivery,
    restart: bool,
    accept: bool,
) -> _Stored:
    source, history, progress = config.settings.sources[name], histories[name], delivery.progress
    if source.table == FORGET:
        forgetting = Forgetting(accept)
        stored = _Stored(forgetting.store(db, name, delivery), forgetting.held)
    else:
        is_only = sum(
            other.retired.keys() == history.retired.keys() for other in histories.values()
        )
        storing = Storing(name, source, history, delivery, restart, accept, is_only == 1)
        stored = _Stored(storing.store(db), storing.held)
    if stored.held:  # the next fetch must read the same rows, and come to the same question
        files = [] if delivery.is_whole else history.progress.files
        progress = replace(progress, range_width=None, ranges={}, files=files)
    save_progress(db, name, history, progress)
    return stored


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (RecsysError, OSError) as error:
        raise SourceError(name, error) from None
