"""The one owner of the live release: publishing, rollback, and bringing every copy in line.

Whoever is about to change what is live first leaves a mark. A command that finds the mark finishes
the change, and every step of that can safely be done twice.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from recsys.config import Config
from recsys.errors import RecsysError, SinkError
from recsys.releases import repair, sinks, store
from recsys.releases.erasure import OLD_ERASURE_MARK, Erasure
from recsys.releases.exports import Exports, exported_files
from recsys.releases.ledger import Ledger
from recsys.releases.manifest import Release
from recsys.releases.published_file import PublishedFile, WriteBack
from recsys.releases.release_file import is_whole
from recsys.releases.sinks import ERASURE, PUBLISHED, Failures, Receipt
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, transaction
from recsys.warehouse.erasure_record import sync_record
from recsys.warehouse.fingerprints import remember_inputs, remembered_inputs
from recsys.warehouse.forgotten import count_forgotten
from recsys.warehouse.permissions import apply_modes
from recsys.warehouse.rules import rules_checksum
from recsys.warehouse.samples import store_sample

log = logging.getLogger(__name__)


def mark_of(config: Config) -> Path:
    """It exists while a change is unfinished."""
    return config.state / "publishing"


class Publisher:
    """It lasts for as long as the warehouse is held; `holding` makes one."""

    def __init__(self, config: Config, db: Connection, own_run: int | None) -> None:
        self.config, self.db, self.own_run = config, db, own_run
        self.ledger = Ledger(db)
        self.failures: Failures = {}
        self.replaced = False
        """Whether erasure has replaced the warehouse's file, so that `db` must not be used."""

    def mark(self) -> None:
        """Call before changing a block or recording an erasure."""
        mark_of(self.config).touch(mode=0o600)

    def publish(self, draft: Release, sample: Any) -> None:
        """Make a finished draft live. `sample` is that of its inputs."""
        if damaged := draft.damaged_files():
            raise RecsysError(f"Could not finish writing {damaged[0]}. Check the disk.")
        self.mark()
        release = store.keep_draft(self.config, draft)
        with transaction(self.db):
            self.ledger.add(release.manifest)
            store_sample(self.db, release.run_id, sample)
        self.make_live(release.run_id)
        store.prune(self.config, release, self.ledger.states())
        self.ledger.keep_only(store.kept_ids(self.config))
        self.settle()

    def make_live(self, run_id: int) -> None:
        """Raises if the published file could not be replaced. `settle` then does the rest."""
        self.mark()
        PublishedFile(self.config, self.db, run_id).sync()
        self.ledger.set_live(run_id)
        self._receipt(run_id).save(self.config)

    def roll_back(self, run_id: int | None) -> int:
        config, states, live = self.config, self.ledger.states(), self.ledger.live_id()
        kept = [n for n in store.kept_ids(config) if store.intact_release(config, n)]
        if run_id is None:
            manifest = self.ledger.manifest(live)
            earlier = [n for n in kept if states.get(n) == "kept" and (not live or n < live)]
            previous = manifest.previous_run_id if manifest else None
            run_id = previous if previous in kept else max(earlier, default=None)
        if run_id is None or run_id not in kept:
            wanted = "no earlier release" if run_id is None else f"no whole release {run_id}"
            raise RecsysError(
                f"There is {wanted} to restore. Kept: {', '.join(map(str, kept)) or 'none'}; "
                "storage.keep_releases sets how many."
            )
        self.make_live(run_id)
        self.settle(retry=True)
        return run_id

    def settle(self, retry: bool = False, erase: bool = False) -> None:
        """Bring the local sinks in line with the ledger, the blocks and the erasures.

        What fails is left in `failures`, and stops nothing else. `retry` also takes up an erasure
        that failed, and damaged exports. `erase` searches for forgotten users though none is new.
        """
        config, db = self.config, self.db
        erase |= (config.state / OLD_ERASURE_MARK).exists()
        repair.reconcile(config, db, self.own_run)
        with suppress(OSError):  # an erasure tries again, and reports the failure
            sync_record(config, db)
        live = self.ledger.live_id() or store.live_run_id(config)
        wanted, erased = self._receipt(live), sinks.receipt_of(config, ERASURE)
        erase |= retry if erased.failed else erased.erasures != wanted.erasures
        if erase:
            self.mark()
            with suppress(OSError):  # so that it stays due, however this process ends
                Receipt(ERASURE, erasures=-1).save(config)

        failures: Failures = {}
        held = sinks.receipt_of(config, PUBLISHED)
        stale = held.run_id != live or held.withheld != wanted.withheld
        if live and (stale or erase or held.failed or not is_whole(config.published)):
            failures |= sinks.sync(config, PublishedFile(config, db, live), wanted)
        if is_whole(config.published):
            for sink in WriteBack(config, db), Exports(config):
                due = sinks.is_behind(config, sink.name)
                if due or (retry and isinstance(sink, Exports) and sink.damaged_files()):
                    failures |= sinks.sync(config, sink)
        elif erase or wanted.rules != sinks.receipt_of(config, sinks.EXPORTS).rules:
            with suppress(OSError):  # what stays is behind, which `status` reports
                Exports(config).remove()  # they cannot be remade, and must not keep the rows
        if erase:
            erasure = Erasure(config, db)
            failures |= sinks.sync(config, erasure, wanted)
            self.replaced = erasure.replaced_warehouse
        apply_modes(config, exported_files(config))
        self.failures = failures
        # A full disk may have room by the next command. Other faults wait for a retry.
        disk_failed = any(isinstance(error, OSError | duckdb.Error) for error in failures.values())
        if not disk_failed and PUBLISHED not in failures:
            mark_of(config).unlink(missing_ok=True)

    def _receipt(self, run_id: int | None) -> Receipt:
        token, db = secrets.token_hex(8), self.db
        return Receipt(PUBLISHED, run_id, token, rules_checksum(db), count_forgotten(db))


@contextmanager
def holding(config: Config, own_run: int | None = None, retry: bool = False) -> Iterator[Publisher]:
    """Hold the warehouse, with whatever an earlier command left undone finished first."""
    failures: Failures = {}
    while True:
        with open_warehouse(config) as db:
            # A run writes no input, so what is noted of them stays true while it holds the file.
            inputs = remembered_inputs(config) if own_run else None
            publisher = Publisher(config, db, own_run)
            if not failures:  # else the erasure has just been tried, on the file before this one
                publisher.settle(retry)
            failures = publisher.failures = failures | publisher.failures
            if not publisher.replaced:
                yield publisher
                if not publisher.replaced:
                    db.execute("CHECKPOINT")
                    if inputs:
                        remember_inputs(config, inputs)
                return
        retry = False


def finish(
    config: Config, failures: Failures, done: str, force: bool = False, erasing: bool = False
) -> None:
    """Sync the remote sinks, with the warehouse released. Raises if any sink has failed.

    What an earlier erasure had to leave fails only a command that is `erasing`. Others warn of it.
    """
    failures = failures | sinks.sync_remote(config, force)
    lines = {name: f"{name}: {str(error).rstrip('.')}" for name, error in failures.items()}
    unerased = [lines.pop(ERASURE)] if ERASURE in lines else []
    unerased += sinks.unreachable_erasures(config)
    for line in [] if erasing else unerased:
        log.warning("Unfinished: %s.", line)
    if left := [*lines.values(), *(unerased if erasing else [])]:
        listed = "".join(f"  - {line}.\n" for line in left)
        raise SinkError(
            f"{done}, but not every copy is up to date:\n{listed}"
            "Mend that; `recsys publish` or a run then catches up."
        )


def catch_up(config: Config, force: bool = False) -> list[str]:
    """Bring every sink up to date, and return their names.

    `force` distrusts the receipts of remote sinks, and fails for an unfinished erasure too.
    """
    with holding(config, retry=True) as publisher:
        failures = publisher.failures
    finish(config, failures, "The warehouse is as it should be", force, erasing=force)
    exports = [sinks.EXPORTS] if config.settings.export.after_run else []
    remote = [sink.name for sink in sinks.remote_sinks(config)]
    return [PUBLISHED, sinks.WRITE_BACK, *exports, *remote]
