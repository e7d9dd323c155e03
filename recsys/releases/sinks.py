"""Copies of the live release, and the receipts that say which of them are up to date.

The published file is the first sink, and the source of the others. Each time it is written, its
receipt gets a new `copy` token; another sink is up to date if its receipt has the same token. A
receipt that is lost or damaged only causes one more sync.
"""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Protocol

from recsys.config import Config
from recsys.errors import BusyError, is_interrupt
from recsys.releases.sql_sink import database_sinks
from recsys.warehouse.files import try_lock, write_state

log = logging.getLogger(__name__)

PUBLISHED = "the published file"
WRITE_BACK = "the warehouse's inferred edges"
EXPORTS = "the exports"
ERASURE = "the erasure"
LOCAL = PUBLISHED, WRITE_BACK, EXPORTS, ERASURE

Failures = dict[str, Exception]
"""By the name of the sink."""


class Sink(Protocol):
    @property
    def name(self) -> str:
        """Tells the destination from others. It is shown to users, so it holds no password."""

    def sync(self) -> None:
        """Make the destination equal to the published file. Doing so twice does no harm."""


@dataclass(frozen=True)
class Receipt:
    """What a sink holds."""

    name: str
    run_id: int | None = None
    copy: str = ""
    rules: str = ""
    """A checksum of the blocks that were applied."""
    erasures: int = 0
    failed: bool = False
    """Whether the last sync failed. Its message is not kept, as it may quote a user's id."""

    @property
    def withheld(self) -> tuple[str, int]:
        """Which blocks and erasures have been applied to it."""
        return self.rules, self.erasures

    def save(self, config: Config) -> None:
        write_state(config, receipt_path(config, self.name), json.dumps(asdict(self)))


def receipt_path(config: Config, name: str) -> Path:
    return config.state / f"sink-{hashlib.sha256(name.encode()).hexdigest()[:16]}.json"


def receipts(config: Config) -> dict[str, Receipt]:
    found = []
    for path in config.state.glob("sink-*.json"):
        with suppress(FileNotFoundError, ValueError, TypeError):
            found.append(Receipt(**json.loads(path.read_text(encoding="utf-8"))))
    return {receipt.name: receipt for receipt in found}


def receipt_of(config: Config, name: str) -> Receipt:
    return receipts(config).get(name, Receipt(name))


def remote_sinks(config: Config) -> list[Sink]:
    """The sinks that may be slow or down, and so are never synced while the warehouse is held."""
    return [*database_sinks(config)]


def is_behind(config: Config, name: str) -> bool:
    held, live = receipt_of(config, name), receipt_of(config, PUBLISHED)
    if name == EXPORTS and not config.settings.export.after_run:
        # Exports made by hand stay at their release, until a block or an erasure.
        return held.failed or held.withheld != live.withheld
    return held.failed or bool(live.copy and held.copy != live.copy)


def sync(config: Config, sink: Sink, held: Receipt | None = None) -> Failures:
    """Sync one sink and write its receipt: `held`, or else that of the published file."""
    # Read first: should the file change meanwhile, the sink counts as behind.
    receipt = replace(held or receipt_of(config, PUBLISHED), name=sink.name, failed=False)
    try:
        sink.sync()
        receipt.save(config)
    except Exception as error:
        if is_interrupt(error):
            raise
        with suppress(OSError):
            replace(receipt_of(config, sink.name), failed=True).save(config)
        return {sink.name: error}
    return {}


def sync_remote(config: Config, force: bool = False) -> Failures:
    """Call it without the warehouse. `force` syncs even a sink that seems up to date."""
    failures: Failures = {}
    for sink in remote_sinks(config) if config.published.exists() else ():
        lock = receipt_path(config, sink.name).with_suffix(".lock")
        with try_lock(lock, config.settings.storage.lock_wait_seconds) as got:
            if not got:
                failures[sink.name] = BusyError("another command is still writing to it")
            elif force or is_behind(config, sink.name):
                failures |= sync(config, sink)
    return failures


def unreachable_erasures(config: Config) -> list[str]:
    """What to tell of each database that lacks an erasure and is no longer in the settings."""
    known = {*LOCAL, *(sink.name for sink in remote_sinks(config))}
    return [
        f"{name} may still hold an erased user, and is not in the settings. Run `recsys publish` "
        f"with its publish.url, or if it is gone, remove {receipt_path(config, name)}"
        for name, receipt in receipts(config).items()
        if name not in known
        and receipt.copy
        and receipt.erasures < receipt_of(config, ERASURE).erasures
    ]
