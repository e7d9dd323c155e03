"""Runs and refreshes on their schedules, each time in a child process."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from recsys.config import Config
from recsys.config.operations import Schedule
from recsys.errors import BusyError, HeldError
from recsys.operations.cron import next_fire_time
from recsys.operations.monitoring import write_metrics
from recsys.releases.recovery import recover
from recsys.releases.repair import run_in_progress
from recsys.warehouse import history
from recsys.warehouse.files import try_lock

log = logging.getLogger(__name__)

STOP_SECONDS = 20
"""How long a run gets to stop by itself before it is killed."""
HOOK_SECONDS = 120


class CronTrigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own trigger numbers weekdays from Monday, and ANDs day with weekday."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime:
        # In UTC, since two times in one zone compare by wall clock, which repeats an hour a year.
        return next_fire_time(self.schedule, previous or now).astimezone(UTC)


def missed_a_run(config: Config, now: datetime) -> bool:
    """Whether a run came due since the last one that ran to its end."""
    last = history.latest(history.journal(config), "run")
    if not last:
        return False
    started = datetime.fromisoformat(last.started_at).replace(tzinfo=UTC)
    return last.status == "interrupted" or next_fire_time(config.settings.schedule, started) <= now


class Scheduler:
    def __init__(self, config: Config, assignments: Sequence[str] = ()) -> None:
        self.config, self.schedule = config, config.settings.schedule
        self.command = [sys.executable, "-P", "-m", "recsys", "--config", str(config.path)]
        # Not on the command line, where every account could read a password.
        self.environment = {**os.environ, "RECSYS_SET": json.dumps(list(assignments))}
        self.stopping = threading.Event()
        self.refresh_failing = False

    def serve(self) -> None:
        """Fire runs until SIGTERM or Ctrl-C."""
        with try_lock(self.config.state / "scheduler.lock") as got:
            if not got:
                raise BusyError("Another scheduler is already running for this warehouse.")
            for number in signal.SIGTERM, signal.SIGINT:
                signal.signal(number, lambda *_: self.stopping.set())
            recover(self.config)
            now = datetime.now(UTC)
            first = next_fire_time(self.schedule, now)
            if missed_a_run(self.config, now):
                log.info("A run was missed; catching up once.")
                first = now
            defaults = {"coalesce": True, "max_instances": 1, "misfire_grace_time": None}
            timer = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
            timer.add_job(self.fire, CronTrigger(self.schedule), next_run_time=first)
            if cron := self.schedule.refresh_cron:
                timer.add_job(
                    self.refresh, CronTrigger(self.schedule.model_copy(update={"cron": cron}))
                )
                log.info("Refreshes are scheduled %r.", cron)
            log.info(
                "Scheduled %r (%s); next run at %s.",
                self.schedule.cron,
                self.schedule.timezone,
                first.isoformat(timespec="seconds"),
            )
            timer.start()
            while not self.stopping.wait(1):
                timer.wakeup()  # its own timer stands still while the machine sleeps
            timer.shutdown()
            log.info("The scheduler has stopped.")

    def fire(self) -> None:
        """One run, with its retries. A held run is not retried: it would be held again."""
        for attempt in range(1, self.schedule.retries + 2):
            code, record = self._perform("run")
            while code == BusyError.exit_code and not record and self._waited_for_preview():
                code, record = self._perform("run")
            if code == 0 or self.stopping.is_set():
                return
            if code == BusyError.exit_code and not record:
                log.warning("Another run is in progress, so this one is left out.")
                return
            if code == HeldError.exit_code or attempt > self.schedule.retries:
                self._report(code, attempt, record)
                return
            pause = self.schedule.retry_seconds * 2 ** (attempt - 1)
            log.warning("The run ended with status %d; trying again in %g s.", code, pause)
            if self.stopping.wait(pause):
                return

    def _waited_for_preview(self) -> bool:
        """Whether one is being built. It publishes nothing, so it cannot stand in for a run."""
        preview = history.latest(history.journal(self.config), "preview")
        building = preview and preview.status == "running" and run_in_progress(self.config)
        return bool(building) and not self.stopping.wait(1)

    def refresh(self) -> None:
        """The next refresh is the retry. Of failures in a row, only the first is reported."""
        if run_in_progress(self.config):
            return
        code, record = self._perform("refresh")
        if self.stopping.is_set() or (code == BusyError.exit_code and not record):
            return
        if code and not self.refresh_failing:
            self._report(code, 1, record)
        self.refresh_failing = bool(code)

    def _perform(self, kind: history.RunKind) -> tuple[int, history.RunRecord | None]:
        """The child's exit status, and if it failed, its record."""
        before = max((record.run_id for record in history.journal(self.config)), default=0)
        code = self._run_child(kind)
        if code == 0 or self.stopping.is_set():
            return code, None
        recover(self.config)
        own = history.latest([r for r in history.journal(self.config) if r.run_id > before], kind)
        if code < 0 and own:
            write_metrics(self.config, own)
        return code, own

    def _run_child(self, kind: history.RunKind) -> int:
        with subprocess.Popen(
            [*self.command, kind], stdin=subprocess.DEVNULL, env=self.environment
        ) as child:
            while child.poll() is None:
                if self.stopping.wait(0.1):
                    child.terminate()
                    try:
                        child.wait(STOP_SECONDS)
                    except subprocess.TimeoutExpired:
                        child.kill()
        return child.returncode

    def _report(self, code: int, attempts: int, record: history.RunRecord | None) -> None:
        details = {
            "run_id": record.run_id if record else None,
            "status": record.status if record else "failed",
            "error": record.error if record else "The run could not start; see the log.",
            "exit_code": code,
            "attempts": attempts,
            "config": str(self.config.path),
        }
        log.error("Giving up until the next scheduled run: %s", details["error"])
        if self.schedule.on_failure:
            try:
                subprocess.run(
                    self.schedule.on_failure,
                    input=json.dumps(details).encode(),
                    cwd=self.config.path.parent,
                    timeout=HOOK_SECONDS,
                    check=True,
                )
            except (OSError, subprocess.SubprocessError) as error:
                log.error("schedule.on_failure failed: %s", error)
