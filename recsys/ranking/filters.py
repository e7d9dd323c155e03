"""Which artists qualify for a shelf, whoever the user is."""

import difflib
import logging
from collections.abc import Sequence

import numpy as np

from recsys.data.dataset import Dataset
from recsys.data.events import UNKNOWN
from recsys.data.sparse import Array, column_counts, only_columns, row_counts
from recsys.errors import ConfigError
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.trending import Trending

log = logging.getLogger(__name__)

DAY = 86_400
RISING_PER_PLACE, FEWEST_RISING = 10, 100
"""Users choose among the rising artists that are highest in the recent chart: this many."""


def tagged_artists(data: Dataset, name: str, wanted: Sequence[str]) -> Array:
    """True for the artists that have one of the tags, or for all if there are none."""
    if not wanted:
        return np.ones(data.artists, np.bool_)
    wanted = [tag.strip().lower() for tag in wanted]
    known = np.array([tag in wanted for tag in data.tag_names], np.bool_)
    for tag in sorted(set(wanted) - set(data.tag_names)):
        close = difflib.get_close_matches(tag, data.tag_names, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "`recsys import tags` loads tags."
        problem = f"shelves.{name}.tags has {tag!r}, but no artist has that tag. {advice}"
        if not known.any():
            raise ConfigError(problem)
        log.warning("%s", problem)
    return row_counts(only_columns(data.tags, known)) > 0


def newest_time(fitter: Fitter) -> float:
    """The data's newest time; without times, the latest debut that is not a stray."""
    if fitter.data.timed or fitter.data.debuts is None:
        return fitter.fit(Clock).now
    debuts = fitter.data.debuts
    return float(np.nanquantile(debuts, 0.99, method="higher"))


def new_artists(fitter: Fitter, days: int) -> Array:
    """Those that debuted or were first heard lately, and the tagged and unheard with no debut."""
    data, since = fitter.data, newest_time(fitter) - days * DAY
    debuts = np.full(data.artists, np.nan) if data.debuts is None else data.debuts
    heard = column_counts(data.seen) > 0
    new = debuts >= since
    if data.timed:
        first = np.full(data.artists, np.iinfo(np.uint32).max, np.uint32)
        np.minimum.at(first, data.first_seen.indices, data.first_seen.data)
        new |= heard & (first != UNKNOWN) & (first >= since)
    if data.tags is not None:
        new |= ~heard & np.isnan(debuts) & (row_counts(data.tags) > 0)
    return new


def rising_artists(fitter: Fitter, among: Array, length: int) -> list[Array]:
    """Those taken up faster than their fans would predict: the chart's leaders, and then all."""
    trending = fitter.fit(Trending)
    rising = among & trending.rising
    order = trending.chart.order
    leaders = np.zeros_like(rising)
    leaders[order[rising[order]][: max(FEWEST_RISING, RISING_PER_PLACE * length)]] = True
    return [leaders, rising]
