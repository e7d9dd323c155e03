"""How things stand, for a person or a monitor. It waits for no lock."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.operations import health
from recsys.operations.cron import next_fire_time
from recsys.releases import store
from recsys.releases.manifest import Release
from recsys.releases.repair import run_in_progress
from recsys.sources.bad_rows import describe_bad_rows
from recsys.warehouse import history
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.fingerprints import measure_inputs, remember_inputs, remembered_inputs

GRACE = timedelta(hours=2)
"""How long after it was due a run may take before the release counts as stale."""


@dataclass(frozen=True)
class Status:
    release: int | None
    published_at: datetime | None
    age_hours: float | None
    last_run: int | None
    last_run_status: str | None
    running: int | None
    """The run that is in progress."""
    next_run_at: datetime
    inputs_changed: bool | None
    """None if that cannot be told, as when the warehouse is locked."""
    problem: str | None
    bad_source_rows: str | None = None
    """How many rows each source has that were set aside. They do not make the project unhealthy."""

    @property
    def healthy(self) -> bool:
        return self.problem is None


def read_status(config: Config, now: datetime | None = None) -> Status:
    now = now or datetime.now(UTC)
    stamp, records = store.live_stamp(config), history.journal(config)
    published_at = stamp.published_at.replace(tzinfo=UTC) if stamp else None
    running = records.pop() if records and records[-1].status == "running" else None
    with suppress(PermissionError):
        # It died, and the warehouse is too busy to record that; or it has just ended.
        if running and not run_in_progress(config):
            running, records = None, history.journal(config)
            if records and records[-1].status == "running":
                records[-1].end("interrupted", "The process died.")
    if not running and not history.latest(records, "run"):
        with suppress(RecsysError):
            records = sorted([*history.last_stored(config), *records], key=lambda r: r.run_id)
    records = [record for record in records if record.kind != "preview"]
    last, last_run = records[-1] if records else None, history.latest(records, "run")
    live = store.load_release(config, stamp.run_id) if stamp else None

    problems = list(health.damage(config, stamp.run_id if stamp else None))
    with suppress(PermissionError):
        problems += health.sinks_behind(config, running is not None)
    # A sink that failed speaks for itself, until it has caught up. A refresh does not make up
    # for a failed run, but a later preview that has been promoted does.
    promoted = live.manifest.fitted_by if live and _began_as_preview(config, live) else 0
    failed = [
        r
        for r in (last_run, last)
        if r and r.run_id > promoted and not r.succeeded and r.error != history.SINKS_BEHIND
    ]
    if failed:
        bad = failed[0]
        problems.insert(
            0, f"{bad.kind.title()} {bad.run_id} is {bad.status}: {bad.error or 'it died.'}"
        )
    elif not published_at:
        problems = problems or ["Nothing is published yet. Run `recsys run`."]
    else:
        # A run that found nothing changed vouches for the release. A refresh never does.
        confirmed = (live and live.manifest.fitted_at) or published_at
        if last_run and last_run.status == "unchanged" and last_run.run_id > promoted:
            confirmed = datetime.fromisoformat(last_run.started_at).replace(tzinfo=UTC)
        if now > _stale_at(config, confirmed):
            problems.append(
                "The release is stale: no run has renewed it since "
                f"{confirmed:%Y-%m-%d %H:%M} UTC. Check the scheduler."
            )
    return Status(
        stamp.run_id if stamp else None,
        published_at.replace(microsecond=0) if published_at else None,
        round((now - published_at) / timedelta(hours=1), 2) if published_at else None,
        last.run_id if last else None,
        last.status if last else None,
        running.run_id if running else None,
        next_fire_time(config.settings.schedule, now),
        _inputs_changed(config, live),
        "\n".join(problems) or None,
        describe_bad_rows(config),
    )


def _began_as_preview(config: Config, live: Release) -> bool:
    """Whether the live release, or the one that this refresh builds on, was promoted."""
    fitted = store.load_release(config, live.manifest.fitted_by)
    return bool(fitted and fitted.manifest.preview)


def _stale_at(config: Config, confirmed: datetime) -> datetime:
    if hours := config.settings.monitor.stale_hours:
        return confirmed + timedelta(hours=min(hours, 1e6))
    return next_fire_time(config.settings.schedule, confirmed).astimezone(UTC) + GRACE


def _inputs_changed(config: Config, live: Release | None) -> bool | None:
    if not live:
        return None
    inputs = remembered_inputs(config)
    if not inputs:
        with (
            suppress(RecsysError),
            open_warehouse(config.changed({"storage.lock_wait_seconds": 0}), read_only=True) as db,
        ):
            inputs = measure_inputs(db)
            remember_inputs(config, inputs)
    return bool(live.manifest.differs_from(inputs.fingerprints)) if inputs else None
