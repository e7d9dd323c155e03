"""Which artists qualify for a shelf, whoever the user is."""

import difflib
import logging
from collections.abc import Sequence

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.events import DAY
from recsys.data.sparse import Array, column_counts, only_columns, row_counts, row_sums
from recsys.errors import ConfigError
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.taste import Taste
from recsys.models.trending import Trending, first_heard

log = logging.getLogger(__name__)

RISING_PER_PLACE, FEWEST_RISING = 10, 100
"""Users choose among the rising artists that are highest in the recent chart: this many."""


def tag_weights(data: Dataset, name: str, wanted: Sequence[str]) -> Array:
    """For each artist, the weight of the tags that the shelf `name` wants. It is 0 without any."""
    wanted = [tag.strip().lower() for tag in wanted]
    known = np.array([tag in wanted for tag in data.tag_names], np.bool_)
    for tag in sorted(set(wanted) - set(data.tag_names)):
        close = difflib.get_close_matches(tag, data.tag_names, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "`recsys import tags` loads tags."
        problem = f"shelves.{name}.tags has {tag!r}, but no artist has that tag. {advice}"
        if not known.any():
            raise ConfigError(problem)
        log.warning("%s", problem)
    if not wanted:
        return np.zeros(data.artists)
    tags = only_columns(data.tags, known)
    return row_sums(tags, tags.data)


def newest_time(fitter: Fitter) -> float:
    """The service's "now". Without times, it is the latest past debut that is not a stray."""
    data = fitter.data
    debuts = np.zeros(0) if data.debuts is None else data.debuts[~data.rules.blocked_artists]
    if data.timed or np.isnan(debuts).all():
        return fitter.fit(Clock).now
    return float(np.nanquantile(debuts, 0.99, method="higher"))


def arrival_times(fitter: Fitter) -> Array:
    """When each artist arrived: its debut if that is known, and else when it was first heard.

    A tagged artist that nobody has heard arrives now. One with no tags and too few listeners has
    no time (NaN), since showing it would show what those few people listen to.
    """
    data = fitter.data
    tagged = np.zeros(data.artists, np.bool_) if data.tags is None else row_counts(data.tags) > 0
    heard, times = column_counts(data.seen) > 0, np.full(data.artists, np.nan)
    if data.timed:
        first = first_heard(data.first_seen.indices, data.first_seen.data, data.artists, never=0)
        times = np.where(heard & (tagged | fitter.fit(Taste).shareable), first, np.nan)
    times[tagged & ~heard] = newest_time(fitter)
    return times if data.debuts is None else np.where(np.isnan(data.debuts), times, data.debuts)


def days_since_arrival(fitter: Fitter) -> Array:
    return (newest_time(fitter) - arrival_times(fitter)) / DAY


def rising_artists(fitter: Fitter, among: Array, length: int) -> list[Array]:
    """Those taken up faster than their fans would predict: the chart's leaders, and then all."""
    trending = fitter.fit(Trending)
    rising = among & trending.rising
    order = trending.chart.order
    leaders = np.zeros_like(rising)
    leaders[order[rising[order]][: max(FEWEST_RISING, RISING_PER_PLACE * length)]] = True
    return [leaders, rising]
