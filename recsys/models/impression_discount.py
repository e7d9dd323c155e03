"""How far an artist sinks once it has been shown and not taken (after Lee et al., 2014).

Someone who would like an artist takes it up at position k with probability `t = take · k^-falloff`.
So each impression that passed multiplies the odds that they like it by `1 − t`. That evidence fades
with a half-life. After n impressions, the last of them d days ago, the log-odds fall by

    n · −ln(1 − t) · 2^(−d / half-life)

The three rates are fitted by maximum likelihood to a sample of the service's own impressions.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.events import DAY
from recsys.data.hashing import uniform
from recsys.data.impressions import USUAL_POSITION
from recsys.data.sparse import Array, row_of_entries, values_at
from recsys.models.clock import Clock, agreed_time
from recsys.models.component import Component, Fitter

COUNT, POSITION, LAST_DAY = "impressions.count", "impressions.position", "impressions.day"
"""The names of the users × artists matrices. Days count from 1970."""
DEFAULTS = np.array([np.log(0.3 / 0.7), 0.5, np.log(21)])
"""`take` as log-odds, `falloff`, and the logarithm of the half-life in days."""
BOUNDS = [(np.log(0.05 / 0.95), np.log(0.9 / 0.1)), (0.1, 1.5), (np.log(3), np.log(60))]
"""However the fit turns out, artists sink, more from a high position, and come back."""
FEWEST_TAKEN, FEWEST_REPEATS = 100, 1000
"""With fewer impressions that were taken, or that repeated an earlier one, the defaults stay."""
MISSES_PER_TAKE = 10
"""The fit reads about so many of the impressions that passed, for each that was taken."""


@dataclass(frozen=True)
class ImpressionDiscount(Component):
    take: float
    falloff: float
    half_life: float
    """In days."""
    learned: bool
    today: float
    """The service's "now" in days since 1970, by its listens and its impressions."""

    inputs = ("impressions", "listens", "ratings", "times")
    needs = (Clock,)

    @classmethod
    def fit(cls, data: Dataset, settings: None, fitter: Fitter) -> Self:
        now, shown, rates = fitter.fit(Clock).now, data.matrices.get(LAST_DAY), None
        if shown is not None and shown.nnz:
            last = np.zeros(data.users, np.float32)
            np.maximum.at(last, row_of_entries(shown), shown.data)
            seconds = np.clip(last.astype(np.float64) * DAY, 0, 2**32 - 1).astype(np.uint32)
            now = max(now, agreed_time(seconds, int(np.quantile(shown.data, 0.9) * DAY)))
        if len((sample := data.tables.get("impressions", {})).get("user_id", ())):
            rates = _fitted_rates(_Trials.of(sample, data))
        take, falloff, half_life = _unpacked(DEFAULTS if rates is None else rates)
        # Rounded, so that one more day of impressions moves no list by itself.
        rounded = round(take, 2), round(falloff, 1), round(half_life)
        return cls(*rounded, rates is not None, now / DAY)

    def discounts(self, counts: Array, positions: Array, days: Array) -> Array:
        """What the log-odds lose for so many impressions, the last of them so many days ago."""
        return _discounts((self.take, self.falloff, self.half_life), counts, positions, days)


def _discounts(rates: tuple[float, ...], counts: Array, positions: Array, days: Array) -> Array:
    take, falloff, half_life = rates
    taken = take * np.maximum(positions, 1) ** -falloff
    return -counts * np.log1p(-taken) * np.exp2(-np.maximum(days, 0) / half_life)


def _unpacked(parameters: Array) -> tuple[float, ...]:
    return (
        float(1 / (1 + np.exp(-parameters[0]))),
        float(parameters[1]),
        float(np.exp(parameters[2])),
    )


class _Trials(NamedTuple):
    """One element for each impression of an artist that its user had not yet heard."""

    taken: Array
    position: Array
    earlier: Array
    """How often the artist had been shown to the user before."""
    earlier_position: Array
    days: Array
    """Since the last of those."""
    appeal: Array
    """Columns that say how likely a match the artist seemed when it was first shown."""

    @staticmethod
    def of(rows: Mapping[str, Array], data: Dataset) -> "_Trials":
        """`rows` are by user, artist and time. A take-up is due to the impression before it."""
        users, artists, times = rows["user_id"], rows["artist_id"], np.nan_to_num(rows["shown_at"])
        heard = values_at(data.seen, users, artists)
        since = values_at(data.first_seen, users, artists) if data.timed else np.zeros(len(users))
        unheard = ~heard | (since == 0) | (times <= since)
        users, artists, times, heard = (each[unheard] for each in (users, artists, times, heard))
        positions = np.nan_to_num(rows["position"][unheard], nan=USUAL_POSITION).clip(1)
        starts = np.diff(users.astype(np.int64) << 32 | artists, prepend=-1) != 0
        first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
        earlier, logs = np.arange(len(users)) - first, np.log(positions)
        before = np.cumsum(logs) - logs
        # An artist that a user was shown only after many others had been a weaker match.
        order = np.lexsort((positions[starts], times[starts], users[starts]))
        turn = np.empty(len(order))
        turn[order] = np.arange(len(order)) - np.searchsorted(users[starts], users[starts][order])
        return _Trials(
            heard & np.append(starts[1:], True)[: len(users)],
            positions,
            earlier,
            np.exp((before - before[first]) / np.maximum(earlier, 1)),
            np.diff(times, prepend=0) / DAY,
            np.column_stack(
                [np.ones(len(users)), logs[first], np.log1p(turn)[np.cumsum(starts) - 1]]
            ),
        )


def _fitted_rates(trials: _Trials) -> Array | None:
    from scipy.optimize import minimize  # slow to import, and seldom needed
    from scipy.special import expit

    takes = np.count_nonzero(trials.taken)
    if takes < FEWEST_TAKEN or np.count_nonzero(trials.earlier) < FEWEST_REPEATS:
        return None
    share = min(1, MISSES_PER_TAKE * takes / len(trials.taken))
    kept = trials.taken | (uniform(np.arange(len(trials.taken))) < share)
    trials = _Trials(*(column[kept] for column in trials))

    def loss(parameters: Array) -> float:
        take, falloff, _ = rates = _unpacked(parameters)
        sunk = _discounts(rates, trials.earlier, trials.earlier_position, trials.days)
        chances = expit(trials.appeal @ parameters[3:] - sunk) * take * trials.position**-falloff
        terms = np.where(trials.taken, np.log(chances + 1e-12), np.log1p(-chances) / share)
        return float(np.square(parameters[:3] - DEFAULTS).sum() - terms.sum()) / takes

    start = np.append(DEFAULTS, [-1, 0, 0])
    return np.asarray(minimize(loss, start, bounds=[*BOUNDS, *[(-20, 20)] * 3]).x[:3])
