"""Changes to the live release that survive a kill, and the repair that follows one.

Whoever is about to change the live release first leaves a mark. A command that finds the mark
finishes the change; every step of that can safely be done twice.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from recsys.config import Config
from recsys.errors import BusyError, RecsysError
from recsys.releases import store
from recsys.warehouse import history
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection
from recsys.warehouse.files import try_lock, write_text
from recsys.warehouse.fingerprints import remember_inputs, remembered_inputs

log = logging.getLogger(__name__)


@contextmanager
def sole_run(config: Config) -> Iterator[None]:
    # The wait outlasts another command's glance at the lock.
    with try_lock(config.state / "run.lock", wait=1) as got:
        if not got:
            raise BusyError("Another run is in progress. `recsys status` shows it.")
        yield


def run_in_progress(config: Config) -> bool:
    with try_lock(config.state / "run.lock") as got:
        return not got


def mark(config: Config, erasure: bool = False) -> None:
    """Call with the warehouse held, before a change that `settle` has to finish."""
    write_text(_mark(config, erasure), "")


@contextmanager
def settled_warehouse(config: Config, own_run: int | None = None) -> Iterator[Connection]:
    """Hold the warehouse, with whatever an earlier command left undone finished first."""
    while True:
        with open_warehouse(config) as db:
            # A run writes no input, so what is noted of them stays true while it holds the file.
            inputs = remembered_inputs(config) if own_run else None
            if not settle(config, db, own_run):
                yield db
                db.execute("CHECKPOINT")
                if inputs:
                    remember_inputs(config, inputs)
                return


def settle(
    config: Config, db: Connection, own_run: int | None = None, promote: bool = True
) -> bool:
    """Bring the published file, the inferred edges and the history in line with each other.

    Returns True if the warehouse file was replaced, so that `db` must not be used again.
    """
    erasing = _mark(config, erasure=True).exists()
    alone = own_run is None and not run_in_progress(config)
    _close_dead_runs(config, db, own_run, alone)
    store.sweep(config, spare="" if alone else str(own_run or "*"))
    if erasing or _mark(config).exists():
        from recsys.pipeline.republish import republish

        republish(config, db, erasing, promote)
        _mark(config).unlink(missing_ok=True)
        _mark(config, erasure=True).unlink(missing_ok=True)
    return erasing


def recover(config: Config) -> None:
    """Settle if a command died and the warehouse is free. Every command starts with this.

    Otherwise it costs a few file look-ups. A reader who may not write leaves it to one who may.
    """
    with suppress(OSError, RecsysError, duckdb.IOException):
        marked = _mark(config).exists() or _mark(config, erasure=True).exists()
        unsettled = marked or not all(record.stored for record in history.journal(config))
        if unsettled and not run_in_progress(config):
            with settled_warehouse(config.changed({"storage.lock_wait_seconds": 0})):
                pass


def _close_dead_runs(config: Config, db: Connection, own_run: int | None, alone: bool) -> None:
    records = history.journal(config)
    for record in records:
        dead = alone or (own_run is not None and record.run_id != own_run)
        if record.status == "running" and dead:
            if store.live_run_id(config) == record.run_id:
                record.end("published")
            else:
                store.discard(config, record.run_id)
                record.end("interrupted", "The process died before it could publish.")
            log.warning("Run %d died; it is recorded as %s.", record.run_id, record.status)
            history.save(config, record)
    history.store(config, db, records)


def _mark(config: Config, erasure: bool = False) -> Path:
    return config.state / ("erasing" if erasure else "publishing")
