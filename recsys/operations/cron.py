"""When the job is due. Expressions mean what they mean in cron."""

from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from recsys.config.operations import Schedule, expand_cron


def fire_times(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    """The times after `after`, in the schedule's zone.

    As in cron, a job at a fixed time fires once when clocks go back, and just after the gap when
    they go forward.
    """
    for time in CronSim(expand_cron(schedule.cron), after.astimezone(ZoneInfo(schedule.timezone))):
        if time.astimezone(UTC) > after:  # not so for a start within the repeated hour
            yield time


def next_fire_time(schedule: Schedule, after: datetime) -> datetime:
    return next(fire_times(schedule, after))
