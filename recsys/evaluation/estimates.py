"""Means with confidence intervals, and tables of them.

Users are the independent units. An estimate keeps each user's influence value, which is how much
that user moves it, and its variance is the sum of their squares. So one split is enough for an
interval, a user met in many splits counts once, and two models are compared user by user.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from recsys.data.sparse import Array

CONFIDENCE = 0.95
UNBOUNDED = {"popularity", "mae", "rmse"}
"""All other metrics are shares."""


@dataclass(frozen=True)
class Estimate:
    value: float
    users: Array
    influences: Array

    @staticmethod
    def mean(users: Array, values: Array) -> "Estimate":
        """The mean of the values that are not NaN. A user may have several."""
        known = ~np.isnan(values)
        users, values = users[known], values[known].astype(np.float64)
        value = float(values.mean()) if len(values) else np.nan
        return _merged(value, [users], [(values - value) / max(len(values), 1)])

    @staticmethod
    def average(estimates: Sequence["Estimate"]) -> "Estimate":
        """The mean over the splits that have a value."""
        known = [each for each in estimates if not np.isnan(each.value)] or estimates
        value = float(np.mean([each.value for each in known]))
        return _merged(value, [e.users for e in known], [e.influences / len(known) for e in known])

    def __sub__(self, other: "Estimate") -> "Estimate":
        value = self.value - other.value
        return _merged(value, [self.users, other.users], [self.influences, -other.influences])

    def widened(self, factor: float) -> "Estimate":
        return Estimate(self.value, self.users, self.influences * factor)

    def root(self) -> "Estimate":
        root = self.value**0.5
        return Estimate(root, self.users, self.influences / (2 * root or 1))

    @property
    def margin(self) -> float:
        """Half the width of the interval; NaN with fewer than two users."""
        count = len(self.users)
        if count < 2:
            return np.nan
        error = np.sqrt(np.square(self.influences).sum() * count / (count - 1))
        return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error)


def _merged(value: float, users: list[Array], influences: list[Array]) -> Estimate:
    distinct, places = np.unique(np.concatenate(users), return_inverse=True)
    return Estimate(value, distinct, np.bincount(places, np.concatenate(influences), len(distinct)))


class Case(NamedTuple):
    """What a row of results is about."""

    model: str
    length: int | None = None
    group: str = "all"


Metrics = dict[str, Estimate]


@dataclass(frozen=True)
class Results:
    scores: dict[Case, Metrics]
    sampled: bool
    """Whether only some of the users were scored."""

    @staticmethod
    def over_splits(scores: Iterable[tuple[Case, Metrics]], sampled: bool) -> "Results":
        gathered = defaultdict(list)
        for case, metrics in scores:
            gathered[case].append(metrics)
        averages = {
            case: {name: Estimate.average([each[name] for each in splits]) for name in splits[0]}
            for case, splits in gathered.items()
        }
        return Results(averages, sampled)

    def table(self) -> pd.DataFrame:
        """A row for each case: the model, the means, what was scored, then the intervals."""
        rows = []
        for case, metrics in self.scores.items():
            row: dict[str, Any] = {"model": case.model}
            row |= {name: estimate.value for name, estimate in metrics.items()}
            row |= {"length": case.length} if case.length else {}
            users = max(len(estimate.users) for estimate in metrics.values())
            row |= {"group": case.group, "users": users, "sampled": self.sampled}
            for name, estimate in metrics.items():
                ends = estimate.value + np.array([-1, 1]) * estimate.margin
                ceiling = np.inf if name in UNBOUNDED else 1
                row[f"{name}_low"], row[f"{name}_high"] = np.clip(ends, 0, ceiling)
            rows.append(row)
        return pd.DataFrame(rows)


def metric_names(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if f"{name}_low" in table.columns]


def with_margins(table: pd.DataFrame) -> pd.DataFrame:
    """The table for reading: `mean ±margin` in one cell, and no column that tells nothing apart."""
    labels = [name for name in ("length", "group") if name in table and table[name].nunique() > 1]
    shown = table[["model", *labels]].copy()
    for name in metric_names(table):
        means = table[name]
        margins = np.maximum(table[f"{name}_high"] - means, means - table[f"{name}_low"])
        digits = 1 if name == "popularity" else 4
        shown[name] = [
            f"{mean:.{digits}f} ±{margin:.{digits}f}".replace("±nan", "±?").replace("nan ±?", "-")
            for mean, margin in zip(means, margins, strict=True)
        ]
    return shown.assign(users=table["users"])
