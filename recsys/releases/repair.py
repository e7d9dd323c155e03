"""Makes the ledger, the release folders and the run history agree again after a kill or damage."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from recsys.config import Config
from recsys.errors import BusyError
from recsys.releases import store
from recsys.releases.ledger import Ledger
from recsys.releases.manifest import Manifest
from recsys.warehouse import history
from recsys.warehouse.database import Connection, scalar, transaction
from recsys.warehouse.files import try_lock
from recsys.warehouse.fingerprints import measure_inputs
from recsys.warehouse.samples import store_sample, take_sample

log = logging.getLogger(__name__)

REFRESH_SECONDS = 900
"""How long a run or a preview waits for a refresh or a preview."""


@contextmanager
def sole_run(config: Config) -> Iterator[None]:
    # It waits a moment, since `run_in_progress` takes the lock briefly to test it.
    with try_lock(config.state / "run.lock", wait=1) as got:
        if not got:
            raise BusyError("Another run is in progress. `recsys status` shows it.")
        yield


@contextmanager
def taking_turn(config: Config, kind: history.RunKind) -> Iterator[None]:
    """`sole_run`, except that a run waits for a refresh or a preview to end."""
    with ExitStack() as queue, ExitStack() as held:
        wait = 0 if kind == "refresh" else REFRESH_SECONDS
        if not queue.enter_context(try_lock(config.state / "refresh.lock", wait=wait)):
            raise BusyError("Another run is in progress. `recsys status` shows it.")
        held.enter_context(sole_run(config))
        if kind == "run":
            queue.close()
        yield


def run_in_progress(config: Config) -> bool:
    with try_lock(config.state / "run.lock") as got:
        return not got


def reconcile(config: Config, db: Connection, own_run: int | None) -> None:
    """The caller holds the warehouse. `own_run` is the run that it is part of."""
    ledger, alone = Ledger(db), own_run is None and not run_in_progress(config)
    published = store.live_run_id(config)
    _close_dead_runs(config, db, own_run, alone, published)
    store.sweep(config, spare="" if alone else str(own_run or "*"))
    known, unknown = ledger.states(), []
    for run_id in store.kept_ids(config):
        release = store.load_release(config, run_id)
        if release and run_id not in known:
            unknown.append(release.manifest)
        elif not release and (manifest := ledger.manifest(run_id)):
            store.save_manifest(config, store.folder_of(config, run_id), manifest)
    if unknown:
        _adopt(db, unknown, published)
    elif not known and (manifest := _from_history(db, published)):
        ledger.add(manifest, "live")
    if published in ledger.states() and published != ledger.live_id():
        with transaction(db):
            ledger.set_live(published or 0)


def discard_damaged(config: Config) -> None:
    """Remove the releases that can no longer be read whole."""
    for run_id in store.kept_ids(config):
        if not store.intact_release(config, run_id):
            log.warning("Release %d is damaged, and has been removed.", run_id)
            store.discard(config, run_id)


def _adopt(db: Connection, manifests: list[Manifest], published: int | None) -> None:
    """Add releases that the ledger lacks: those of 0.1.0, or newer than a copied-back warehouse."""
    ledger, inputs = Ledger(db), measure_inputs(db)
    written_back = scalar(db, "SELECT max(run_id) FROM inferred_trust_edges")
    newest = max((manifest.run_id for manifest in manifests if not manifest.preview), default=0)
    live = published or ledger.live_id() or written_back or newest
    with transaction(db):
        for manifest in manifests:
            state = "rolled_back" if manifest.run_id > live else "kept"
            ledger.add(manifest, "staged" if manifest.preview else state)
            if not manifest.differs_from(inputs.fingerprints):
                store_sample(db, manifest.run_id, take_sample(db, inputs.row_counts))
        if live in ledger.states():
            ledger.set_live(live)


def _from_history(db: Connection, published: int | None) -> Manifest | None:
    """A manifest made from the run history, for a live release of 0.1.0 whose folder is lost."""
    for run_id, settings, row_counts, accuracy in db.execute(
        "SELECT run_id, settings, row_counts, coalesce(accuracy, 'null') FROM runs "
        "WHERE status = 'published' ORDER BY run_id = ? DESC, run_id DESC LIMIT 1",
        [published or 0],
    ).fetchall():
        counts = json.loads(row_counts)
        return Manifest(run_id, None, json.loads(settings), {}, counts, {}, json.loads(accuracy))
    return None


def _close_dead_runs(
    config: Config, db: Connection, own_run: int | None, alone: bool, published: int | None
) -> None:
    records = history.journal(config)
    for record in records:
        dead = alone or (own_run is not None and record.run_id != own_run)
        if record.status == "running" and dead:
            if record.run_id in (published, Ledger(db).live_id()):
                record.end("published")
            else:
                store.discard(config, record.run_id)
                record.end("interrupted", "The process died before it could publish.")
            log.warning("Run %d died; it is recorded as %s.", record.run_id, record.status)
            history.save(config, record)
    history.store(config, db, records)
