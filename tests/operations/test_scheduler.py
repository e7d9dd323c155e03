"""The calendar on a controlled clock, and a real scheduler process."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice

import psutil
import pytest

from recsys.config.operations import Schedule
from recsys.operations.cron import fire_times
from recsys.operations.scheduler import CronTrigger, missed_a_run
from recsys.operations.status import read_status
from tests.project import COMMAND


def times(cron, after, count, timezone="UTC"):
    """As the scheduler steps through them, which must be as `--next` lists them."""
    schedule, start = Schedule(cron=cron, timezone=timezone), datetime.fromisoformat(after)
    listed, previous = list(islice(fire_times(schedule, start), count)), None
    for expected in listed:
        previous = CronTrigger(schedule).get_next_fire_time(previous, start)
        assert previous == expected.astimezone(UTC)
    return [moment.strftime("%a %d %H:%M%z") for moment in listed]


@pytest.mark.parametrize("cron", ["0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly"])
def test_sunday(cron):
    assert times(cron, "2027-01-01T00:00Z", 2) == ["Sun 03 00:00+0000", "Sun 10 00:00+0000"]


def test_day_and_weekday_are_ored():
    assert [moment[:6] for moment in times("0 3 6 * 1", "2027-01-01T00:00Z", 3)] == [
        "Mon 04",
        "Wed 06",
        "Mon 11",
    ]


def test_the_zone_counts():
    assert times("@daily", "2027-01-01T12:00Z", 1, "Asia/Tokyo") == ["Sat 02 00:00+0900"]


def test_a_daily_job_fires_once_when_clocks_change():
    assert times("30 2 * * *", "2027-03-27T12:00Z", 2, "Europe/Berlin") == [
        "Sun 28 03:00+0200",
        "Mon 29 02:30+0200",
    ]
    assert times("30 2 * * *", "2027-10-30T12:00Z", 2, "Europe/Berlin") == [
        "Sun 31 02:30+0200",
        "Mon 01 02:30+0100",
    ]
    assert times("30 2 * * *", "2027-10-31T01:10Z", 1, "Europe/Berlin") == ["Mon 01 02:30+0100"]


def test_an_hourly_job_fires_in_both_repeated_hours():
    assert times("30 * * * *", "2027-10-31T00:00Z", 3, "Europe/Berlin") == [
        "Sun 31 02:30+0200",
        "Sun 31 02:30+0100",
        "Sun 31 03:30+0100",
    ]


def test_next_prints_iso_times(project):
    rows = project.json("schedule", "--next", "2", "--set", "schedule.timezone=Asia/Tokyo")
    assert [row["fires_at"][10:] for row in rows] == ["T03:00:00+09:00"] * 2


def test_missed_runs_and_staleness_follow_the_clock(service):
    now, config = datetime.now(UTC), service.config.changed({"schedule.cron": "@yearly"})
    due = datetime(now.year + 1, 1, 1, tzinfo=UTC)
    assert not missed_a_run(config, due - timedelta(seconds=1))
    assert missed_a_run(config, due)
    assert read_status(config, due + timedelta(hours=1)).healthy
    assert "stale" in read_status(config, due + timedelta(hours=3)).problem


def test_a_run_that_finds_nothing_changed_keeps_the_release_fresh(service):
    config = service.config.changed({"monitor.stale_hours": 1})
    late = datetime.now(UTC) + timedelta(hours=1)
    assert not read_status(config, late).healthy
    service.api().run()
    assert read_status(config, late).healthy


# The command line, with the calendar moved so that a new minute starts three seconds from now.
NEARLY_DUE = """
from datetime import datetime, timedelta
from recsys.cli.main import main
from recsys.operations import scheduler
usual, ahead = scheduler.next_fire_time, timedelta(seconds=57 - datetime.now().second)
scheduler.next_fire_time = lambda schedule, after: usual(schedule, after + ahead) - ahead
main()
"""


@contextmanager
def scheduler(project, stop=signal.SIGTERM, command=COMMAND):
    log = project.folder / "scheduler.log"
    with (
        log.open("w") as file,
        subprocess.Popen(
            [*command, "schedule"], cwd=project.folder, stdout=subprocess.DEVNULL, stderr=file
        ) as process,
    ):
        try:
            yield process, log
        finally:
            process.send_signal(stop)
    assert process.returncode == 0, log.read_text()
    assert "Traceback" not in log.read_text()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_a_scheduler_fires_a_real_run(project):
    project.fill().configure(
        schedule__cron="* * * * *", monitor__prometheus_file="metrics.prom", monitor__json_logs=True
    )
    with scheduler(project, signal.SIGINT, [sys.executable, "-c", NEARLY_DUE]) as (_, log):
        wait_until(lambda: "Scheduled" in log.read_text())
        assert "Another scheduler" in project.cli("schedule", expect=4).stderr
        wait_until(lambda: "Published release 1" in log.read_text())
        wait_until((project.folder / "metrics.prom").exists)
    assert len(project.lists()) == 60
    assert "recsys_last_run_success 1.0\n" in (project.folder / "metrics.prom").read_text()
    assert all(json.loads(line)["message"] for line in log.read_text().splitlines())


def backdate_last_run(project):
    [path] = project.config.state.glob("run-*.json")
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"started_at": "2001-01-01T00:00:00"})
    )


def test_it_catches_up_once_and_outlives_a_killed_run(service):
    backdate_last_run(service)
    service.insert("listens", [("late", "1", 1)])
    service.configure(schedule__cron="@yearly", schedule__retry_seconds=0)
    with scheduler(service) as (process, log):
        wait_until(lambda: psutil.Process(process.pid).children())[0].kill()
        wait_until(lambda: "Published release" in log.read_text())
        time.sleep(2)
    assert "status -9" in log.read_text()
    assert service.statuses() == ["published"] * 2


def test_retries_are_bounded_and_the_hook_gets_data(service):
    backdate_last_run(service)
    hook = [
        sys.executable,
        "-c",
        "import sys, os; open('got', 'w').write(sys.stdin.read()); os.rename('got', 'told')",
    ]
    service.configure(
        schedule__cron="@yearly",
        schedule__retries=1,
        schedule__retry_seconds=0.1,
        schedule__on_failure=hook,
        friends__index="katz",
        friends__katz_beta=0.9,
    )
    with scheduler(service):
        wait_until((service.folder / "told").exists)
    told = json.loads((service.folder / "told").read_text())
    assert (told["run_id"], told["status"], told["attempts"]) == (3, "failed", 2)
    assert "katz_beta" in told["error"]
    assert service.statuses() == ["published", "failed", "failed"]


def test_the_log_stays_json_when_a_run_is_stopped(service):
    backdate_last_run(service)
    service.configure(schedule__cron="@yearly", monitor__json_logs=True, friends__add=3)
    with scheduler(service) as (_, log):
        wait_until(lambda: len(list(service.config.state.glob("run-*.json"))) == 2)
    messages = [json.loads(line)["message"] for line in log.read_text().splitlines()]
    assert "Stopped by a signal." in messages
