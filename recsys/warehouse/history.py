"""The record of each run: first in a journal file, and from there in the warehouse.

A run may fail just because the warehouse is locked, and must be recorded all the same. The newest
journal file of each kind of run stays, so that `status` needs no lock.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, Rows, run_named, scalar, transaction
from recsys.warehouse.files import write_state

RunStatus = Literal[
    "running", "published", "previewed", "unchanged", "held", "failed", "interrupted"
]
RunKind = Literal["run", "refresh", "preview"]
SINKS_BEHIND = "The release is live, but a copy of it could not be brought up to date."


def now() -> datetime:
    """The time as DuckDB stores it here: UTC, without a zone."""
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass
class StageRecord:
    stage: str
    status: str
    """`computed`, `skipped`, `carried`, `done` for the job's own steps, or else the run's."""
    started_at: str = field(default_factory=lambda: now().isoformat())
    seconds: float | None = None
    row_count: int | None = None
    note: str | None = None


@dataclass
class RunRecord:
    run_id: int
    status: RunStatus = "running"
    started_at: str = field(default_factory=lambda: now().isoformat())
    finished_at: str | None = None
    peak_memory_mb: int | None = None
    error: str | None = None
    settings: dict[str, Any] | None = None
    row_counts: dict[str, int] | None = None
    accuracy: dict[str, Any] | None = None
    audits: dict[str, Any] = field(default_factory=dict)
    stages: list[StageRecord] = field(default_factory=list)
    stored: bool = False
    """Whether the warehouse has it as it is."""
    kind: RunKind = "run"

    @property
    def succeeded(self) -> bool:
        return self.status in ("published", "previewed", "unchanged") and not self.error

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    def end(self, status: RunStatus, error: str | None = None) -> None:
        self.status, self.error = status, error
        self.stages = [
            replace(s, status=status) if s.status == "running" else s for s in self.stages
        ]


def journal(config: Config) -> list[RunRecord]:
    """The journal's records, oldest first."""
    records = []
    for path in config.state.glob("run-*.json"):
        # Another command may just have moved it to the warehouse, or it may be damaged.
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            values = dict(json.loads(path.read_text(encoding="utf-8")))
            stages = [StageRecord(**stage) for stage in values.pop("stages")]
            records.append(RunRecord(**values, stages=stages))
    return sorted(records, key=lambda record: record.run_id)


def latest(records: list[RunRecord], kind: RunKind) -> RunRecord | None:
    return next((record for record in reversed(records) if record.kind == kind), None)


def save(config: Config, record: RunRecord, stored: bool = False) -> None:
    record.stored = stored
    write_state(config, _path(config, record), record.to_json())


def last_stored(config: Config) -> list[RunRecord]:
    """The warehouse's last run of each kind, for when the journal is lost. It does not wait."""
    with open_warehouse(config.changed({"storage.lock_wait_seconds": 0}), read_only=True) as db:
        return [
            RunRecord(run_id, status, started_at.isoformat(), error=error, stored=True, kind=kind)
            for run_id, kind, status, started_at, error in run_named(db, "history/last").fetchall()
        ]


def mark_promoted(warehouse: Connection, run_id: int) -> None:
    warehouse.execute("UPDATE runs SET status = 'published' WHERE run_id = ?", [run_id])


def highest_run_id(warehouse: Connection) -> int:
    return int(scalar(warehouse, "SELECT coalesce(max(run_id), 0) FROM runs"))


def store(config: Config, warehouse: Connection, records: list[RunRecord]) -> None:
    """Copy these journal records into the warehouse, and drop the files no longer needed."""
    new = [record for record in records if not record.stored]
    with transaction(warehouse):
        for record in new:
            warehouse.execute("DELETE FROM runs WHERE run_id = ?", [record.run_id])
            warehouse.execute("DELETE FROM run_stages WHERE run_id = ?", [record.run_id])
            for table in "runs", "run_stages":
                run_named(warehouse, f"history/insert_{table}", [record.to_json()])
    # A running record is its run's to write. The last of each kind that has ended stays.
    ended = [record for record in records if record.status != "running"]
    last = {record.kind: record for record in ended}.values()
    needed = {_path(config, r) for r in records if r in last or r not in ended}
    for path in config.state.glob("run-*.json"):  # a damaged one too, once a later run has ended
        if ended and path not in needed and int(path.stem[4:]) < ended[-1].run_id:
            path.unlink(missing_ok=True)
    for record in last:
        if not record.stored:
            save(config, record, stored=True)


def _path(config: Config, record: RunRecord) -> Path:
    return config.state / f"run-{record.run_id}.json"


def recent_runs(config: Config, limit: int) -> Rows:
    with open_warehouse(config, read_only=True) as db:
        return Rows.of(run_named(db, "history/runs", [limit]))


def stored_run(config: Config, run_id: int) -> dict[str, Any]:
    with open_warehouse(config, read_only=True) as db:
        found = run_named(db, "history/run", [run_id]).fetchall()
    if not found:
        raise RecsysError(f"There is no run {run_id}. `recsys runs` lists them.")
    run, stages = found[0]
    return {**json.loads(run), "stages": json.loads(stages or "[]")}
