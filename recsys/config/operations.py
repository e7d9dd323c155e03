"""Settings of how the job is stored, checked, scheduled and watched."""

from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from recsys.config.section import Amount, Length, Section, Share

CRON_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Storage(Section):
    data_dir: str = Field("data", min_length=1, description="Folder of the database files.")
    lock_wait_seconds: Amount = Field(
        60, description="How long a command waits for a locked warehouse before it gives up."
    )
    keep_releases: Length = Field(
        3, description="Runs' releases kept for rollback, the live one too."
    )
    published_mode: str = Field(
        "",
        pattern=r"^(0?[0-7]{3})?$",
        description='Who may read results, in octal such as "644"; empty: as the warehouse.',
    )


class Gate(Section):
    max_input_shrink: Share = Field(
        0.3, description="Hold a run when an input lost more than this share of its rows or pairs."
    )
    max_coverage_drop: Share = Field(
        0.5, description="Hold a run when the users or artists in a result fell by more than this."
    )
    max_accuracy_drop: Share = Field(
        0.1, description="Hold a run when hold-out NDCG fell by this share and by more than noise."
    )
    beat_popular: bool = Field(
        True, description="Serve the popular artists in place of a model that is clearly worse."
    )


class Export(Section):
    after_run: bool = Field(False, description="Export the result tables after each publish.")
    directory: str = Field(
        "", description="Folder of the exports; empty: exports in the data folder."
    )
    format: Literal["parquet", "csv"] = Field("parquet", description="Format of the exports.")
    csv_text: Literal["ask", "exact", "escape"] = Field(
        "ask", description="CSV text that looks like a formula; ask: escape it, but stop at an id."
    )


class Schedule(Section):
    cron: str = Field("0 3 * * *", description="When the scheduler runs the job, as in crontab.")
    refresh_cron: str = Field("", description="When the scheduler refreshes lists; empty: never.")
    timezone: str = Field("UTC", description="Time zone of the cron expressions.")
    retries: int = Field(2, ge=0, le=20, description="Further tries after a failed run.")
    retry_seconds: Amount = Field(60, description="Wait before the first retry; doubles each time.")
    on_failure: list[str] = Field(
        [], description="Program and arguments to call when a run fails for good; JSON on stdin."
    )

    @field_validator("cron")
    @classmethod
    def _fires(cls, cron: str) -> str:
        if len(expand_cron(cron).split()) != 5:  # CronSim would read a sixth field as seconds
            raise ValueError("give five fields: minute, hour, day, month and weekday")
        try:
            next(CronSim(expand_cron(cron), datetime.now()))
        except (CronSimError, StopIteration) as error:
            cause = str(error) or "It never fires"
            raise ValueError(f"{cause}; give minute, hour, day, month and weekday") from None
        return cron

    @field_validator("refresh_cron")
    @classmethod
    def _fires_if_given(cls, cron: str) -> str:
        return cron.strip() and cls._fires(cron)

    @field_validator("timezone")
    @classmethod
    def _exists(cls, timezone: str) -> str:
        try:
            ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError("give a name such as UTC or Europe/Berlin") from None
        return timezone


def expand_cron(cron: str) -> str:
    return CRON_NICKNAMES.get(cron.strip().lower(), cron)


class Monitor(Section):
    stale_hours: Amount = Field(
        0, description="Age at which status calls results stale; 0: once a scheduled run is missed."
    )
    prometheus_file: str = Field("", description="Text file of metrics to write after each run.")
    json_logs: bool = Field(False, description="Log one JSON object per line.")


class Compute(Section):
    threads: int = Field(0, ge=0, le=1024, description="Threads; 0: all that this process may use.")
    engine: Literal["threads", "dask"] = Field("threads", description="Where row blocks run.")
    address: str = Field("", description="Dask scheduler; empty: start a local cluster.")
    memory_gb: Amount = Field(
        0, description="Memory that a run may need; 0: the machine's or the container's."
    )
