"""The recent chart: each listener's weight halves as the service's clock goes on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from recsys.config.section import Count, Share
from recsys.data.dataset import Dataset
from recsys.data.events import UNKNOWN
from recsys.data.sparse import Array, gather, per_entry, row_of_entries, values_at
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelSettings
from recsys.models.scores import Scores, SharedScores
from recsys.models.taste import Taste

HALF_LIVES = (0.005, 0.02, 0.08, 0.32)
"""On the service's clock. The blend gets a chart for each, and learns how much each is worth."""
TRIED = 0.0025 * 2.0 ** np.arange(9)
FADED = 2.0**-30
"""What one listener adds to the chart thirty half-lives later. Less is not listed."""
WINDOW, WINDOWS, CHART_LENGTH = 0.04, 4, 50


@dataclass(frozen=True)
class Trending(Model):
    """The artists that the most people have taken up lately, the same for everyone."""

    chart: SharedScores
    others: Array
    """A row for each of the other features, with a value for each artist."""

    name = "trending"
    inputs = ("listens", "ratings", "times")
    needs = (Taste, Clock)
    personal = False

    class Settings(ModelSettings):
        candidates: Count = 30
        half_life: Share = Field(0, description="As a share of all timed rows; 0: learn it.")

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        return data.timed

    @classmethod
    def fit(cls, data: Dataset, settings: Settings, fitter: Fitter) -> Self:
        taste, clock = fitter.fit(Taste), fitter.fit(Clock)
        likes = taste.likes
        times = values_at(data.first_seen, row_of_entries(likes), likes.indices)
        first = first_heard(likes.indices, times, data.artists, never=clock.now)
        last = np.zeros(data.artists, np.uint32)
        np.maximum.at(last, likes.indices, times)
        known = times != UNKNOWN
        ages, artists = clock.age(times[known]), likes.indices[known]
        weights = per_entry(likes, taste.weights)[known]
        half_life = settings.half_life or _best_half_life(ages, artists, weights, data.artists)
        chart, *charts = (
            np.bincount(artists, weights * _decayed(ages, each), data.artists)
            for each in (half_life, *HALF_LIVES)
        )
        expected = taste.fans * (chart.sum() / max(taste.fans.sum(), 1))
        others = [
            *charts,
            (chart + 0.5) / (expected + 0.5),
            clock.age(first),
            clock.days(first),
            clock.age(last),
        ]
        return cls(SharedScores.of(chart, chart > FADED), np.array(others, np.float32))

    @property
    def features(self) -> Sequence[str]:
        return (
            "chart",
            *(f"chart {each}" for each in HALF_LIVES),
            "growth",
            "age",
            "age in days",
            "idle",
        )

    @property
    def rising(self) -> Array:
        return (self.others[self.features.index("growth") - 1] > 1) & (self.chart.scores > FADED)

    def score(self, histories: Histories) -> Scores:
        return replace(self.chart, others=self.others)


def first_heard(artists: Array, times: Array, size: int, never: int) -> Array:
    """When each artist was first heard, given the time at which each listener first played it.

    That is when its third listener came, so that one or two wrong times change nothing. With
    under five listeners, it is when half of them had come.
    """
    counts = np.bincount(artists, minlength=size)
    ordered = np.sort(artists.astype(np.uint64) << 32 | times).astype(np.uint32)
    places = np.cumsum(counts) - counts + np.minimum((counts - 1) // 2, 2)
    first = np.full(size, never, np.uint32)
    first[counts > 0] = ordered[places[counts > 0]]
    return first


def _decayed(ages: Array, half_life: float) -> Array:
    return np.exp2(np.maximum(-ages / np.float32(half_life), -60))


def _best_half_life(ages: Array, artists: Array, weights: Array, size: int) -> float:
    """The one whose chart, drawn up before each of the last few windows, best ranks that window."""
    # Counted in short steps of age, the listens of the likely leaders make a small table.
    steps, per_window = 16 * round(1 / WINDOW), 16
    recent = np.bincount(artists[ages < 2 * WINDOWS * WINDOW], minlength=size)
    leaders = np.union1d(
        *(
            np.argsort(-each, kind="stable")[:1000]
            for each in (recent, np.bincount(artists, minlength=size))
        )
    )
    places = np.full(size, len(leaders))  # all the others share the last column
    places[leaders] = np.arange(len(leaders))
    cells = np.minimum(ages * steps, steps - 1).astype(np.int64) * (len(leaders) + 1)
    cells += gather(places, artists)
    counts = np.bincount(cells, weights, steps * (len(leaders) + 1)).reshape(steps, -1)[:, :-1]
    gains = np.zeros(len(TRIED))
    for cut in per_window * np.arange(1, WINDOWS + 1):
        charts = np.exp2(-np.arange(steps - cut) / steps / TRIED[:, None]) @ counts[cut:]
        best = np.argsort(-charts, axis=1, kind="stable")[:, :CHART_LENGTH]
        gains += counts[cut - per_window : cut].sum(axis=0)[best] @ (
            1 / np.log2(np.arange(best.shape[1]) + 2)
        )
    return float(TRIED[gains.argmax()])
