"""What a run and a refresh share: the lock, the record, starting again, publishing, the sinks."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsys.config import Config
from recsys.errors import RecsysError, SinkError
from recsys.pipeline.recording import OnEnd, Recorder, recording
from recsys.releases import sinks, store
from recsys.releases.manifest import Release
from recsys.releases.publisher import Publisher, finish
from recsys.releases.repair import taking_turn
from recsys.warehouse.forgotten import count_forgotten
from recsys.warehouse.history import RunKind, RunRecord
from recsys.warehouse.snapshot import Snapshot

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 20

Attempt = Callable[[Recorder], sinks.Failures]
"""Takes the job to its end, and returns the local sinks that failed."""


class StartAgain(Exception):
    """What the run read has been erased or rolled back since."""


def perform(
    config: Config, kind: RunKind, attempt: Attempt, fetch: bool, on_end: OnEnd | None
) -> RunRecord:
    """Returns the record. A run that fails or is held raises, and is recorded."""
    with taking_turn(config, kind), recording(config, kind, on_end) as recorder:
        record = recorder.record
        try:
            if fetch and config.settings.sources:
                _fetch(config, recorder)
            failures = _run_to_an_end(attempt, recorder)
        except RecsysError:
            with suppress(SinkError):  # a block or an erasure must not wait for a good run
                finish(config, {}, "")
            raise
        if record.status == "published":
            log.info("Published release %d as %s.", record.run_id, config.published)
        else:
            hint = " --force recomputes." if kind == "run" else ""
            log.info("Nothing has changed, so nothing was published.%s", hint)
        if failures or sinks.remote_sinks(config):
            with recorder.stage("sinks"):
                finish(config, failures, "The release is live", force=True)
    return record


def erase_returned(publisher: Publisher, snapshot: Snapshot) -> None:
    """Erase the forgotten users whom another program has inserted again, and start again."""
    if snapshot.forgotten and sinks.ERASURE not in publisher.failures:
        publisher.update_sinks(erase=True)
        raise StartAgain("Forgotten users had been inserted again, and are erased")


@dataclass(frozen=True)
class Drafting:
    """The folder of a release in the making, and how things stood when its inputs were read."""

    recorder: Recorder
    folder: Path
    live_id: int | None
    forgotten: int
    failures: sinks.Failures

    @staticmethod
    def begin(recorder: Recorder, publisher: Publisher) -> "Drafting":
        folder = store.new_draft(recorder.config, recorder.record.run_id)
        live_id, forgotten = publisher.ledger.live_id(), count_forgotten(publisher.db)
        return Drafting(recorder, folder, live_id, forgotten, publisher.failures)

    def publish(
        self,
        build: Callable[[], Release],
        sample: Any,
        around: Callable[[Publisher, Release], AbstractContextManager[None]],
    ) -> sinks.Failures:
        """Build the draft and make it live, inside `around`. Returns the sinks that failed."""
        with self._cleaning_up():
            draft = build()
            with self.recorder.stage("publish"), self.recorder.warehouse() as publisher:
                self._check_still_valid(publisher)
                with around(publisher, draft):
                    publisher.publish(draft, sample)
        self.recorder.record.end("published")
        unerased = {name: error for name, error in self.failures.items() if name == sinks.ERASURE}
        return unerased | publisher.failures

    @contextmanager
    def _cleaning_up(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            kept = self.recorder.record.run_id in store.kept_ids(self.recorder.config)
            if not self.folder.exists() and not kept and not isinstance(error, StartAgain):
                raise StartAgain("A user was forgotten during the run") from None
            raise
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _check_still_valid(self, publisher: Publisher) -> None:
        if not self.folder.exists() or count_forgotten(publisher.db) != self.forgotten:
            raise StartAgain("A user was forgotten during the run")
        if publisher.ledger.live_id() != self.live_id:
            raise StartAgain("The live release was rolled back during the run")


def _fetch(config: Config, recorder: Recorder) -> None:
    from recsys.sources.fetching import fetch_sources

    with recorder.stage("fetch") as stage:
        stage.row_count = sum(s.added + s.changed for s in fetch_sources(config).values())


def _run_to_an_end(attempt: Attempt, recorder: Recorder) -> sinks.Failures:
    for _ in range(MOST_ATTEMPTS):
        try:
            return attempt(recorder)
        except StartAgain as reason:
            log.warning("%s; starting again.", reason)
    raise RecsysError(
        f"The run had to start again {MOST_ATTEMPTS} times. Run it when all is quiet."
    )
