"""Keeps the record of a run as it goes, and closes it however the run ends."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import duckdb

from recsys.config import Config
from recsys.errors import BusyError, HeldError, RecsysError, SinkError, SourceError, is_interrupt
from recsys.machine import peak_memory
from recsys.pipeline.plan import Plan
from recsys.releases import store
from recsys.releases.publisher import Publisher, holding
from recsys.warehouse import history
from recsys.warehouse.connection import open_warehouse, require_warehouse
from recsys.warehouse.history import SINKS_BEHIND, RunKind, RunRecord, RunStatus, StageRecord

log = logging.getLogger(__name__)


OnEnd = Callable[[Config, RunRecord], None]


class Recorder:
    def __init__(self, config: Config, run_id: int, kind: RunKind) -> None:
        self.config = config
        self.record = RunRecord(run_id, settings=config.settings.model_dump(), kind=kind)

    @contextmanager
    def stage(self, name: str) -> Iterator[StageRecord]:
        stage, started = StageRecord(name, "running"), time.perf_counter()
        self.record.stages = [*(s for s in self.record.stages if s.stage != name), stage]
        history.save(self.config, self.record)
        try:
            yield stage
        finally:
            stage.seconds = round(time.perf_counter() - started, 3)
        stage.status = "done" if stage.status == "running" else stage.status
        rows = "" if stage.row_count is None else f", {stage.row_count:,} rows"
        note = f" ({stage.note})" if stage.note else ""
        log.info("%s: %s in %.1f s%s%s", name, stage.status, stage.seconds, rows, note)

    @property
    def is_preview(self) -> bool:
        return self.record.kind == "preview"

    def warehouse(self, retry: bool = False) -> AbstractContextManager[Publisher]:
        return holding(self.config, self.record.run_id, retry, urgent_only=self.is_preview)

    def unchanged(self, plan: Plan) -> None:
        for step in plan.steps if self.record.kind == "run" else ():
            self.record.stages.append(
                StageRecord(step.stage.name, step.outcome, seconds=0, note=step.reason)
            )
        self.record.end("unchanged")

    def close(self, error: BaseException | None, on_end: OnEnd | None) -> None:
        record, config = self.record, self.config
        # Not the message itself: an export's may quote a user's id, which must stay erasable.
        if isinstance(error, SinkError):
            record.stages[-1].status = "failed"
            record.end(record.status, SINKS_BEHIND)
        elif error and store.live_run_id(config) == record.run_id:
            step = record.stages[-1].stage
            record.stages[-1].status = "failed"
            record.end(
                "published", f"The release is live, but its {step} step failed; see the log."
            )
        elif error:
            store.discard(config, record.run_id)
            interrupted = is_interrupt(error) or isinstance(error, SystemExit)
            status: RunStatus = (
                "held"
                if isinstance(error, HeldError)
                else "interrupted"
                if interrupted
                else "failed"
            )
            cause = error.recorded if isinstance(error, SourceError) else str(error) or repr(error)
            record.end(status, "Stopped by a signal." if interrupted else cause)
        record.finished_at, record.peak_memory_mb = history.now().isoformat(), peak_memory() >> 20
        try:
            history.save(config, record)
            if on_end:
                on_end(config, record)
            # If the warehouse is locked, the next command copies the record from the journal.
            brief = config.changed({"storage.lock_wait_seconds": 1})
            with holding(brief, record.run_id, urgent_only=self.is_preview):
                pass
        except BusyError:
            pass
        except (OSError, duckdb.Error, RecsysError) as failure:
            log.warning("Could not finish recording run %d: %s", record.run_id, failure)


@contextmanager
def recording(config: Config, kind: RunKind, on_end: OnEnd | None) -> Iterator[Recorder]:
    """The caller holds the run lock."""
    require_warehouse(config)
    used = [0, *(record.run_id for record in history.journal(config))]
    if len(used) == 1:  # a first run, or files restored without their journal
        brief = config.changed({"storage.lock_wait_seconds": 1})
        with suppress(BusyError), open_warehouse(brief, read_only=True) as db:
            used.append(history.highest_run_id(db))
    used += [*store.kept_ids(config), store.live_run_id(config) or 0]
    recorder = Recorder(config, max(used) + 1, kind)
    try:
        yield recorder
    except BaseException as error:
        recorder.close(error, on_end)
        raise
    recorder.close(None, on_end)
