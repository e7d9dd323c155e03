"""Every setting, with its default, its limits and a line on what it does.

`config.toml` and `docs/settings.md` are generated from these classes by `make docs`.
"""

from datetime import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict, Field, field_validator

LinkIndex = Literal[
    "cn", "jaccard", "salton", "lhn", "hpi", "hdi", "sorensen", "pa",
    "aa", "ra", "lp", "lrw", "srw", "katz", "mfi", "rwr",
]  # fmt: skip
ListModelName = Literal["blend", "feltpn", "ltpn", "cf", "nbi", "neighbors", "friends", "popular"]
Similarity = Literal["auto", "baseline", "cosine", "adjusted_cosine", "pearson"]

CRON_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

Length = Annotated[int, Field(ge=1, le=100_000)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e9)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        defer_build=True,
    )


class Storage(Section):
    data_dir: str = Field("data", min_length=1, description="Folder of the database files.")
    lock_wait_seconds: Amount = Field(
        60, description="How long a command waits for a locked warehouse before it gives up."
    )
    keep_releases: Length = Field(3, description="Releases kept for rollback, the live one too.")
    published_mode: str = Field(
        "",
        pattern=r"^(0?[0-7]{3})?$",
        description='Who may read results, in octal such as "644"; empty: as the warehouse.',
    )


class Friends(Section):
    index: LinkIndex = Field("srw", description="Link index that scores possible friends.")
    steps: int = Field(3, ge=2, le=20, description="Length of the walk of srw and lrw.")
    below: Count = Field(10, description="Users with fewer declared friends than this gain some.")
    add: int = Field(1, ge=0, le=1000, description="Friends inferred for each such user.")
    mutual_only: bool = Field(False, description="Count only friendships declared by both users.")
    lp_epsilon: Share = Field(0.001, description="Weight of three-step paths in lp.")
    katz_beta: float = Field(
        0.001, gt=0, lt=1, description="Decay per step of katz; below 1 / the largest eigenvalue."
    )
    rwr_continue: float = Field(
        0.9, gt=0, le=0.99, description="Chance that the walker of rwr goes on instead of home."
    )
    global_max_users: Count = Field(
        20_000, description="katz, mfi and rwr refuse a network with more connected users."
    )


class Cfbis(Section):
    input: Literal["auto", "ratings", "listens"] = Field(
        "auto", description="What CFBIS reads; auto: ratings if a tenth of active users rated."
    )
    scale: list[float] = Field(
        [], description="Lowest and highest rating, such as [1, 5]; empty: those in the data."
    )
    similarity: Similarity = Field(
        "auto", description="Artist similarity; auto: baseline for ratings, cosine for listens."
    )
    shrinkage: Amount = Field(30, description="Similarity is scaled by n / (n + this), n raters.")
    min_common: Length = Field(2, description="Raters that two neighbours must share.")
    k: Length = Field(70, description="Nearest neighbours per artist.")
    reverse_k: Length = Field(
        70, description="An artist is a reverse neighbour of this many of its nearest."
    )
    formula: int = Field(2, ge=1, le=4, description="Which of the paper's four predictions.")
    alpha: Share = Field(0.5, description="Weight of nearest against reverse in formulas 3 and 4.")
    center: Literal["baseline", "item_mean"] = Field(
        "baseline", description="What formulas 2 and 4 measure ratings from."
    )
    damping: Amount = Field(0.2, description="Added to the denominators of formulas 2 and 4.")

    @field_validator("scale")
    @classmethod
    def _lowest_then_highest(cls, scale: list[float]) -> list[float]:
        if scale and (len(scale) != 2 or scale[0] >= scale[1]):
            raise ValueError("give the lowest rating, then the highest, such as [1, 5]")
        return scale


class Lists(Section):
    length: Length = Field(20, description="Artists in each user's list.")
    model: ListModelName = Field("blend", description="Model that leads the recommendations.")
    novelty: Share = Field(0, description="Trades the blend's accuracy for less popular artists.")
    because: bool = Field(
        False, description="Fill because_artist_id, which reveals some of each user's listens."
    )
    seed: Count = Field(0, description="Seed of the hold-outs and of all that is learned.")


class Suggestions(Section):
    length: Length = Field(10, description="Friend suggestions per user.")


class Gate(Section):
    max_input_shrink: Share = Field(
        0.3, description="Hold a run when an input table lost more than this share of its rows."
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
    timezone: str = Field("UTC", description="Time zone of the cron expression.")
    retries: int = Field(2, ge=0, le=20, description="Further tries after a failed run.")
    retry_seconds: Amount = Field(60, description="Wait before the first retry; doubles each time.")
    on_failure: list[str] = Field(
        [], description="Program and arguments to call when a run fails for good; JSON on stdin."
    )

    @field_validator("cron")
    @classmethod
    def _fires(cls, cron: str) -> str:
        try:
            next(CronSim(expand_cron(cron), datetime.now()))
        except (CronSimError, StopIteration) as error:
            cause = str(error) or "It never fires"
            raise ValueError(f"{cause}; give minute, hour, day, month and weekday") from None
        return cron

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


class Settings(Section):
    storage: Storage = Field(default_factory=Storage)
    friends: Friends = Field(default_factory=Friends)
    cfbis: Cfbis = Field(default_factory=Cfbis)
    lists: Lists = Field(default_factory=Lists)
    suggestions: Suggestions = Field(default_factory=Suggestions)
    gate: Gate = Field(default_factory=Gate)
    export: Export = Field(default_factory=Export)
    schedule: Schedule = Field(default_factory=Schedule)
    monitor: Monitor = Field(default_factory=Monitor)
    compute: Compute = Field(default_factory=Compute)
