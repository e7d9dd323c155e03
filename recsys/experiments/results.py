"""What the users of an experiment did, and the verdict on each variant."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from recsys.config.experiments import CONTROL
from recsys.data.sparse import Array
from recsys.errors import InputError
from recsys.experiments import statistics
from recsys.experiments.assignment import Arm
from recsys.experiments.statistics import LiftEstimate, Sample
from recsys.warehouse.database import Connection, Rows, run_named
from recsys.warehouse.experiment_log import find_changes

log = logging.getLogger(__name__)

COVARIATES = {
    "discoveries": ("discoveries", "all_artists"),
    "plays": ("plays", "all_plays"),
    "active_days": ("active_days", "all_artists"),
}
"""For each metric of a split, the columns of `sql/experiments/spells.sql` that may predict it."""
PREFERENCE = "preference"
COLUMNS = ["experiment", "variant", "metric", "users", "value", "lift", "low", "high", "verdict"]


class Result(NamedTuple):
    variant: str
    metric: str
    users: int
    value: float | None
    estimate: LiftEstimate | None
    """None for the control."""


@dataclass(frozen=True)
class ExperimentResults:
    """Of one experiment. A *spell* is one user's time in one of its phases."""

    name: str
    phases: dict[int, dict[str, Arm]]
    """Each phase's arms by variant, the earliest phase first."""
    is_running: bool
    spells: dict[str, Array]
    activity: dict[str, Array]
    """A row for each spell and day."""

    @staticmethod
    def read(db: Connection, name: str) -> "ExperimentResults":
        """`find_changes` must have been called."""
        db.execute("SET VARIABLE experiment = ?", [name])
        run_named(db, "experiments/activity")
        phases: dict[int, dict[str, Arm]] = {}
        rows = db.execute("FROM phases ORDER BY phase, variant").fetchall()
        for *columns, phase, _ in rows:
            phases.setdefault(phase, {})[columns[1]] = Arm(*columns)
        design = Arm(*rows[-1][:-2]).design
        spells, activity = (
            {key: np.asarray(column) for key, column in found.items()}
            for query in ("spells", f"{design}_days")
            for found in [run_named(db, f"experiments/{query}").fetchnumpy()]
        )
        return ExperimentResults(name, phases, rows[-1][-1] is None, spells, activity)

    @cached_property
    def arms(self) -> dict[str, Arm]:
        """Each as it last was, the control first. One that has been stopped is still there."""
        arms = {name: arm for phase in self.phases.values() for name, arm in phase.items()}
        comparable = [
            name for name in sorted(arms) if name != CONTROL and self._phases_like(arms, name)
        ]
        return {name: arms[name] for name in (CONTROL, *comparable)}

    @property
    def is_split(self) -> bool:
        return self.arms[CONTROL].design == "split"

    @property
    def comparisons(self) -> int:
        return (len(self.arms) - 1) * (len(COVARIATES) if self.is_split else 1)

    def days(self, variant: str = CONTROL) -> Array:
        """Those on which anything was counted, in the phases that count for this variant."""
        counted = self._spells_for(variant, None)[self.activity["spell"]]
        return np.unique(self.activity["day"][counted])

    def until(self, day: np.datetime64 | None = None) -> Iterator[Result]:
        """The results at the end of that day, or else now."""
        past = slice(None) if day is None else self.activity["day"] <= day
        totals = {
            metric: np.bincount(
                self.activity["spell"][past], self.activity[metric][past], len(self.spells["phase"])
            )
            for metric in (COVARIATES if self.is_split else [PREFERENCE])
        }
        for variant in self.arms:
            days, counted = self.days(variant), self._spells_for(variant, day)
            elapsed = len(days) if day is None else int(np.sum(days <= day))
            width = float(statistics.boundary(elapsed, self.comparisons))
            for metric, values in totals.items():
                if self.is_split:
                    yield self._split_result(variant, metric, values, counted, width)
                elif variant != CONTROL:
                    yield self._preference(variant, values, counted, width)

    def uneven_split(self) -> str | None:
        """What is wrong, if the users are not divided as the shares say."""
        phases = self._phases_like(self.arms, CONTROL) if self.is_split else []
        for phase in reversed(phases):
            arms, counted = self.phases[phase], self.spells["is_counted"]
            variants = self.spells["variant"][counted & (self.spells["phase"] == phase)]
            counts = np.array([np.count_nonzero(variants == name) for name in arms])
            shares = np.array([arm.holds.sum() for arm in arms.values()])
            if statistics.is_uneven(counts, shares, len(phases)):
                expected = counts.sum() * shares / shares.sum()
                return ", ".join(
                    f"{name} has {count:,} users where about {due:,.0f} are due"
                    for name, count, due in zip(arms, counts, expected, strict=True)
                )
        return None

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """With `COLUMNS`."""
        if uneven := self.uneven_split():
            log.warning(
                "The split of %r is uneven: %s. Check that impressions are logged, and users "
                "removed, in the same way for every variant.",
                *(self.name, uneven),
            )
        for result in (results := list(self.until())):
            counts, estimate = result[:-1], result.estimate
            if not estimate:
                yield self.name, *counts, 0.0, None, None, "The control."
            elif uneven:
                yield self.name, *counts, *estimate[:3], "Not to be trusted: the split is uneven."
            else:
                yield self.name, *counts, *estimate[:3], self._verdict(result, estimate, results[0])

    def _verdict(self, result: Result, estimate: LiftEstimate, control: Result) -> str:
        variant, users = result.variant, result.users
        if estimate.direction:
            return f"{'Better' if estimate.direction > 0 else 'Worse'} than the control."
        if not self.is_running or variant not in self.phases[max(self.phases)]:
            return "Not known: it was stopped before a difference showed."
        if not (days := len(self.days(variant))):
            return "Not known yet: nothing has been played since it began."
        if self.is_split and min(users, control.users) < statistics.FEWEST_USERS:
            fewer = "it" if users < control.users else "the control"
            return f"Not known yet: {fewer} has too few users."
        wait = statistics.days_to_verdict(estimate.z, days, self.comparisons)
        left = f"about {wait} more day{'s' * (wait > 1)}" if wait else "over 365 more days"
        return f"Not known yet: {left}, if the lift stays as it is."

    def _phases_like(self, arms: dict[str, Arm], variant: str) -> list[int]:
        """Those in which the variant and the control had the settings that they have in `arms`."""
        return [
            number
            for number, phase in self.phases.items()
            if variant in phase
            and not any(phase[name].differences(arms[name]) for name in (variant, CONTROL))
        ]

    def _spells_for(self, variant: str, day: np.datetime64 | None) -> Array:
        """True for the spells, in any arm, that count for this variant on that day."""
        counted = np.isin(self.spells["phase"], self._phases_like(self.arms, variant))
        counted &= self.spells["is_counted"]
        return counted if day is None else counted & (self.spells["first_day"] <= day)

    def _split_result(
        self, variant: str, metric: str, values: Array, counted: Array, width: float
    ) -> Result:
        spells = self.spells
        own = counted & (spells["variant"] == variant)
        # What a user did who was in it throughout: the sum of each phase's mean.
        means = [values[own & (spells["phase"] == p)].mean() for p in set(spells["phase"][own])]
        result = Result(variant, metric, len(np.unique(spells["member"][own])), None, None)
        if variant != CONTROL:
            covariates = np.column_stack([spells[name] for name in COVARIATES[metric]])
            compared = own | (counted & (spells["variant"] == CONTROL))
            columns = values, own, covariates, spells["phase"], spells["member"]
            sample = Sample(*(column[compared] for column in columns))
            result = result._replace(estimate=statistics.compare_means(sample, width))
        return result._replace(value=float(sum(means)) if means else None)

    def _preference(self, variant: str, leads: Array, counted: Array, width: float) -> Result:
        own = counted & (self.spells["variant"] == variant)
        members = self.spells["member"][own]
        by_user = np.bincount(members, leads[own])
        wins, losses = int(np.sum(by_user > 0)), int(np.sum(by_user < 0))
        estimate = statistics.compare_preferences(wins, losses, width)
        share = wins / (wins + losses) if wins + losses else None
        return Result(variant, PREFERENCE, len(np.unique(members)), share, estimate)


def read_results(db: Connection, name: str | None = None) -> Iterator[ExperimentResults]:
    """Of one experiment, or of all that have ever been live, the latest first."""
    names = _names(db)
    if name is not None and name not in names:
        choice = f"Choose from {', '.join(names)}" if names else "None has been live"
        raise InputError(f"There is no experiment {name!r}. {choice}.")
    if names:
        find_changes(db)
    return (ExperimentResults.read(db, each) for each in (names if name is None else [name]))


def result_rows(db: Connection, name: str | None, configured: Collection[str]) -> Rows:
    """`configured` are the experiments of the settings, which may not have started."""
    waiting = set(configured) - set(_names(db))
    for each in sorted(waiting if name is None else waiting & {name}):
        log.info("The experiment %r has not started. It does when `recsys run` publishes.", each)
    found = () if name in waiting else read_results(db, name)
    rows = [row for results in found for row in results.rows()]
    if not rows and not waiting:
        log.info("There are no experiments. docs/experiments.md shows how to start one.")
    return Rows(COLUMNS, rows)


def _names(db: Connection) -> list[str]:
    sql = "SELECT experiment FROM experiment_phases GROUP BY 1 ORDER BY min(phase) DESC, 1"
    return [name for (name,) in db.execute(sql).fetchall()]
