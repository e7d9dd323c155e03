"""The one owner of the live release. Publishing is a sequence of three steps:

1. `stage` moves a finished draft among the kept releases. Readers notice nothing. A preview
   stops here, and its promotion takes the other two steps.
2. `commit` makes a kept release live, by one rename of the published file. A rollback is a commit.
3. `update_sinks` brings each copy up to date with the live release, the blocks and the erasures.

A marker file exists from the start of a change to its end. The next command to find it finishes
the change, and every step can safely be done twice.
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
from recsys.releases.erasure import Erasure
from recsys.releases.exports import Exports, exported_files
from recsys.releases.ledger import Ledger
from recsys.releases.manifest import Release
from recsys.releases.published_file import PublishedFile, WriteBack
from recsys.releases.release_file import is_whole
from recsys.releases.sinks import ERASURE, EXPORTS, PUBLISHED, Failures, Receipt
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
    """The marker file, which exists while a change is unfinished."""
    return config.state / "publishing"


class Publisher:
    """It lasts for as long as the warehouse is held; `holding` makes one."""

    def __init__(self, config: Config, db: Connection) -> None:
        self.config, self.db, self.ledger = config, db, Ledger(db)
        self.failures: Failures = {}
        """The sinks that `update_sinks` could not bring up to date."""
        self.replaced = False
        """Whether erasure has replaced the warehouse's file, so that `db` must not be used."""

    def stage(self, draft: Release, sample: Any) -> Release:
        """`sample` is that of the draft's inputs, with which the gate compares later runs."""
        if damaged := draft.damaged_files():
            raise RecsysError(f"Could not finish writing {damaged[0]}. Check the disk.")
        release = store.keep_draft(self.config, draft)
        with transaction(self.db):
            self.ledger.add(release.manifest, "staged")
            store_sample(self.db, release.run_id, sample)
        return release

    def commit(self, run_id: int) -> None:
        """Raises, with the live release unchanged, if the published file cannot be replaced."""
        self.begin_change()
        PublishedFile(self.config, self.db, run_id).sync()
        with transaction(self.db):
            self.ledger.set_live(run_id)
        self._receipt(run_id).save(self.config)

    def prune(self, previews_only: bool = False) -> None:
        states, live = self.ledger.states(), self.ledger.manifest(self.ledger.live_id())
        store.prune_previews(self.config, states)
        if live and not previews_only:
            store.prune(self.config, live, states)
        self.ledger.keep_only(store.kept_ids(self.config))

    def update_sinks(self, retry: bool = False, erase: bool = False) -> None:
        """Update the local sinks. One that fails is listed in `failures`, and stops no other.

        `retry` also takes up a failed erasure, and damaged exports. `erase` searches every file for
        erased users even if none is new, as when their rows have been inserted again.
        """
        config, erasure = self.config, Erasure(self.config, self.db)
        with suppress(OSError):  # an erasure tries again, and reports the failure
            sync_record(config, self.db)
        wanted = self._receipt(self.ledger.live_id() or store.live_run_id(config))
        if erasing := erase or erasure.is_due(retry):
            self.begin_change()
            erasure.begin(wanted.run_id)
        self.failures = self._update_published_file(wanted, force=erasing)
        self.failures |= self._update_copies(wanted, retry, erasing)
        if erasing:
            self.failures |= sinks.sync(config, erasure, wanted)
            self.replaced = erasure.replaced_warehouse
        apply_modes(config, exported_files(config))
        self._end_change()

    def has_urgent_change(self) -> bool:
        """Whether a change is unfinished, or the published file lacks a block or an erasure."""
        held, wanted = sinks.receipt_of(self.config, PUBLISHED), self._receipt(None)
        return mark_of(self.config).exists() or held.withheld != wanted.withheld

    def begin_change(self) -> None:
        """Call it before changing a rule or recording an erasure, too."""
        mark_of(self.config).touch(mode=0o600)

    def _end_change(self) -> None:
        """After a disk error the marker stays, so that the next command tries again."""
        disk_failed = any(isinstance(e, OSError | duckdb.Error) for e in self.failures.values())
        if not disk_failed and PUBLISHED not in self.failures:
            mark_of(self.config).unlink(missing_ok=True)

    def _update_published_file(self, wanted: Receipt, force: bool) -> Failures:
        held = sinks.receipt_of(self.config, PUBLISHED)
        outdated = held.failed or held.run_id != wanted.run_id or held.withheld != wanted.withheld
        if wanted.run_id and (force or outdated or not is_whole(self.config.published)):
            published = PublishedFile(self.config, self.db, wanted.run_id)
            return sinks.sync(self.config, published, wanted)
        return {}

    def _update_copies(self, wanted: Receipt, retry: bool, erasing: bool) -> Failures:
        """The sinks that are made from the published file."""
        config, exports, failures = self.config, Exports(self.config), Failures()
        if not is_whole(config.published):
            if erasing or wanted.rules != sinks.receipt_of(config, EXPORTS).rules:
                with suppress(OSError):  # `status` reports the files that stay
                    exports.remove()  # they cannot be remade, and must not keep those rows
            return failures
        if sinks.is_behind(config, WriteBack.name):
            failures |= sinks.sync(config, WriteBack(config, self.db))
        if sinks.is_behind(config, EXPORTS) or (retry and exports.damaged_files()):
            failures |= sinks.sync(config, exports)
        return failures

    def _receipt(self, run_id: int | None) -> Receipt:
        token, db = secrets.token_hex(8), self.db
        return Receipt(PUBLISHED, run_id, token, rules_checksum(db), count_forgotten(db))


@contextmanager
def holding(
    config: Config, own_run: int | None = None, retry: bool = False, urgent_only: bool = False
) -> Iterator[Publisher]:
    """Hold the warehouse, with whatever an earlier command left undone finished first.

    `own_run` is the run that the caller is part of. `retry` is passed to `update_sinks`. With
    `urgent_only`, as for a preview, the sinks are left alone unless `has_urgent_change`.
    """
    failures: Failures = {}
    while True:
        with open_warehouse(config) as db:
            # A run writes no input, so their noted checksums stay true while it holds the file.
            inputs = remembered_inputs(config) if own_run else None
            publisher = Publisher(config, db)
            publisher.failures = failures
            if not failures:  # else they have just been tried, before the file was replaced
                repair.reconcile(config, db, own_run)
                if not urgent_only or publisher.has_urgent_change():
                    publisher.update_sinks(retry)
            if not publisher.replaced:
                yield publisher
                if not publisher.replaced:
                    db.execute("CHECKPOINT")
                    if inputs:
                        remember_inputs(config, inputs)
                return
        failures, retry = publisher.failures, False  # open the file that an erasure has written


def finish(
    config: Config, failures: Failures, done: str, force: bool = False, erasing: bool = False
) -> None:
    """Sync the remote sinks, with the warehouse released. Raises if any sink has failed.

    `done` starts the message. An unfinished erasure is only a warning, unless `erasing` is set.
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
            "Fix that; `recsys publish` or a run then catches up."
        )


def catch_up(config: Config, force: bool = False) -> list[str]:
    """Bring every sink up to date, and return their names.

    `force` syncs remote sinks whatever their receipts say, and fails for an unfinished erasure too.
    """
    with holding(config, retry=True) as publisher:
        failures = publisher.failures
    finish(config, failures, "The warehouse is up to date", force, erasing=force)
    exports = [EXPORTS] if config.settings.export.after_run else []
    remote = [sink.name for sink in sinks.remote_sinks(config)]
    return [PUBLISHED, sinks.WRITE_BACK, *exports, *remote]
