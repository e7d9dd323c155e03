"""Writes each run's outcome as a Prometheus text file, for a node exporter to collect."""

from datetime import UTC, datetime
from typing import get_args

from recsys.config import Config
from recsys.releases.store import live_stamp
from recsys.warehouse.files import write_text
from recsys.warehouse.history import RunRecord, RunStatus, now


def write_metrics(config: Config, record: RunRecord) -> None:
    if not config.settings.monitor.prometheus_file:
        return
    started = datetime.fromisoformat(record.started_at)
    finished = datetime.fromisoformat(record.finished_at) if record.finished_at else now()
    live, accuracy = live_stamp(config), record.accuracy or {}
    gauges: dict[str, dict[str, float | None]] = {
        "last_run_id": {"": record.run_id},
        "last_run_success": {"": int(record.succeeded)},
        "last_run_status": {f'status="{s}"': int(s == record.status) for s in get_args(RunStatus)},
        "last_run_finished_timestamp_seconds": {"": finished.replace(tzinfo=UTC).timestamp()},
        "last_run_duration_seconds": {"": (finished - started).total_seconds()},
        "last_run_peak_memory_bytes": {"": (record.peak_memory_mb or 0) << 20},
        "stage_duration_seconds": {f'stage="{s.stage}"': s.seconds for s in record.stages},
        "stage_rows": {f'stage="{s.stage}"': s.row_count for s in record.stages},
        "holdout_ndcg": {
            'model="served"': accuracy.get("served_ndcg"),
            'model="popular"': accuracy.get("popular_ndcg"),
        },
        "release_run_id": {"": live.run_id if live else None},
        "release_timestamp_seconds": {
            "": live.published_at.replace(tzinfo=UTC).timestamp() if live else None
        },
    }
    lines = []
    for name, samples in gauges.items():
        lines.append(f"# TYPE recsys_{name} gauge")
        for labels, value in samples.items():
            if value is not None:
                lines.append(f"recsys_{name}{{{labels}}} {value}".replace("{}", ""))
    write_text(config.resolve(config.settings.monitor.prometheus_file), "\n".join(lines) + "\n")
