"""Writes each run's outcome as a Prometheus text file, for a node exporter to collect."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import get_args

from recsys.config import Config
from recsys.releases.store import live_stamp
from recsys.warehouse.files import write_text
from recsys.warehouse.history import RunRecord, RunStatus, now


def write_metrics(config: Config, record: RunRecord) -> None:
    if not config.settings.monitor.prometheus_file:
        return
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, value: float) -> None:
        Gauge(f"recsys_{name}", meaning, registry=registry).set(value)

    def gauges(name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> None:
        family = Gauge(f"recsys_{name}", meaning, [label], registry=registry)
        for labelled, value in values.items():
            if value is not None:
                family.labels(labelled).set(value)

    started = datetime.fromisoformat(record.started_at)
    finished = datetime.fromisoformat(record.finished_at) if record.finished_at else now()
    gauge("last_run_id", "Number of the last run.", record.run_id)
    gauge("last_run_success", "1 if it succeeded.", record.succeeded)
    statuses = {status: status == record.status for status in get_args(RunStatus)}
    gauges("last_run_status", "1 for the way that it ended.", "status", statuses)
    gauge("last_run_finished_timestamp_seconds", "When it ended.", _timestamp(finished))
    gauge("last_run_duration_seconds", "How long it took.", (finished - started).total_seconds())
    gauge("last_run_peak_memory_bytes", "Its peak memory.", (record.peak_memory_mb or 0) << 20)
    stages, accuracy = record.stages, record.accuracy or {}
    gauges("stage_duration_seconds", "Time taken.", "stage", {s.stage: s.seconds for s in stages})
    gauges("stage_rows", "Rows written.", "stage", {s.stage: s.row_count for s in stages})
    ndcg = {model: accuracy.get(f"{model}_ndcg") for model in ("served", "popular")}
    gauges("holdout_ndcg", "NDCG on held-out listens.", "model", ndcg)
    if live := live_stamp(config):
        gauge("release_run_id", "Number of the live release.", live.run_id)
        gauge("release_timestamp_seconds", "When it was made.", _timestamp(live.published_at))
    path = config.resolve(config.settings.monitor.prometheus_file)
    write_text(path, generate_latest(registry).decode())


def _timestamp(time: datetime) -> float:
    return time.replace(tzinfo=UTC).timestamp()
