"""Writes each run's outcome as a Prometheus text file, for a node exporter to collect."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import get_args

from recsys.config import Config
from recsys.releases.store import live_stamp, load_release
from recsys.warehouse.files import write_text
from recsys.warehouse.history import RunKind, RunRecord, RunStatus, journal, latest, now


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

    # Refreshes and previews have their own gauges, so that they hide no failed or missed run.
    records = [*journal(config), record]
    for kind in get_args(RunKind):
        if not (last := latest(records, kind)):
            continue
        started, name = datetime.fromisoformat(last.started_at), f"last_{kind}"
        finished = datetime.fromisoformat(last.finished_at) if last.finished_at else now()
        gauge(f"{name}_id", f"Number of the last {kind}.", last.run_id)
        gauge(f"{name}_success", "1 if it succeeded.", last.succeeded)
        statuses = {status: status == last.status for status in get_args(RunStatus)}
        gauges(f"{name}_status", "1 for the way that it ended.", "status", statuses)
        gauge(f"{name}_finished_timestamp_seconds", "When it ended.", _timestamp(finished))
        gauge(f"{name}_duration_seconds", "How long it took.", (finished - started).total_seconds())
        gauge(f"{name}_peak_memory_bytes", "Its peak memory.", (last.peak_memory_mb or 0) << 20)
    run = latest(records, "run")
    stages, accuracy = (run.stages, run.accuracy or {}) if run else ([], {})
    gauges("stage_duration_seconds", "Time taken.", "stage", {s.stage: s.seconds for s in stages})
    gauges("stage_rows", "Rows written.", "stage", {s.stage: s.row_count for s in stages})
    ndcg = {model: accuracy.get(f"{model}_ndcg") for model in ("served", "popular")}
    gauges("holdout_ndcg", "NDCG on held-out listens.", "model", ndcg)
    if live := live_stamp(config):
        release = load_release(config, live.run_id)
        made = (release and release.manifest.fitted_at) or live.published_at
        gauge("release_run_id", "Number of the live release.", live.run_id)
        gauge("release_timestamp_seconds", "When a run made it, or its models.", _timestamp(made))
    path = config.resolve(config.settings.monitor.prometheus_file)
    write_text(path, generate_latest(registry).decode())


def _timestamp(time: datetime) -> float:
    return time.replace(tzinfo=UTC).timestamp()
