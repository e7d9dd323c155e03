"""Searches for better settings, and keeps those whose gain holds on data the search never saw."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.errors import ConfigError
from recsys.evaluation.estimates import Estimate
from recsys.evaluation.lists import affordable, make_lists
from recsys.evaluation.options import Options
from recsys.evaluation.ratings import RatingTrial
from recsys.evaluation.scoring import workbench
from recsys.evaluation.splits import (
    Split,
    Splitter,
    Times,
    TooLittleData,
    split_lists,
    split_ratings,
)
from recsys.models.holdout import ndcg
from recsys.models.list_models import LIST_MODELS
from recsys.models.ratings import reads_listens
from recsys.models.workbench import Workbench

log = logging.getLogger(__name__)

Changes = dict[str, Any]
Knob = Sequence[Changes]
"""Alternatives, of which the search takes the best before it turns the next knob."""
Judge = Callable[[Settings], Estimate]


def _knob(name: str, *values: Any) -> Knob:
    return [{name: value} for value in values]


FRIEND_KNOBS: list[Knob] = [
    _knob("friends.add", 3, 10, 30, 1, 0),
    _knob("friends.below", 30, 100, 10, 3),
    _knob("friends.index", "srw", "ra", "aa", "jaccard", "lp"),
    _knob("friends.steps", 2, 3),
]
NEIGHBOR_KNOBS: list[Knob] = [
    [{"cfbis.k": k, "cfbis.reverse_k": k} for k in (30, 150, 15, 300, 70)],
    _knob("cfbis.shrinkage", 100, 10, 300, 0, 30),
    _knob("cfbis.similarity", "baseline", "cosine", "adjusted_cosine"),
    _knob("cfbis.min_common", 1, 2, 5),
]
PREDICTION_KNOBS: list[Knob] = [
    [{"cfbis.formula": 2}, *({"cfbis.formula": 4, "cfbis.alpha": a} for a in (0.25, 0.5, 0.75))],
    _knob("cfbis.center", "baseline", "item_mean"),
    _knob("cfbis.damping", 0.05, 0.5, 1, 3, 0.2, 0),
]
# The blend chooses its own settings, and one fit of it would use up most budgets.
MODEL_KNOBS = [_knob("lists.model", *(name for name in LIST_MODELS if name != "blend"))]


@dataclass(frozen=True)
class Search:
    model: str
    """A list model, `lists` for whichever is configured, or `cfbis` for predicted ratings."""
    knobs: Sequence[Knob]

    @property
    def metric(self) -> str:
        return "mae" if self.model == "cfbis" else "ndcg"

    @property
    def splitter(self) -> Splitter:
        return split_ratings if self.metric == "mae" else split_lists

    def gain(self, before: Estimate, after: Estimate) -> Estimate:
        return before - after if self.metric == "mae" else after - before

    def judge(self, split: Split, whole: Workbench, length: int) -> Judge:
        if self.metric == "ndcg":
            return partial(
                self._ndcg, split, Workbench(split.train, whole.settings, whole.engine), length
            )
        trial = RatingTrial(split, whole.settings, whole.engine)
        return lambda settings: trial.score(settings)["all"]["mae"]

    def _ndcg(self, split: Split, base: Workbench, length: int, settings: Settings) -> Estimate:
        bench = Workbench(base.data, settings, base.engine)
        bench.taste = base.taste
        model = settings.lists.model if self.model == "lists" else self.model
        top = make_lists(bench, model, split.users, length)
        return Estimate.mean(split.users, ndcg(top, split.held, length))


@dataclass(frozen=True)
class Finding:
    """One search's best settings, and how they did on the untouched split."""

    model: str
    metric: str
    trials: int
    changes: Changes
    before: float
    after: float
    gain: Estimate

    @property
    def confirmed(self) -> bool:
        return bool(self.changes) and self.gain.value > self.gain.margin


def tune_data(
    data: Dataset,
    settings: Settings,
    seconds: float = 60,
    options: Options | None = None,
    fixed: Collection[str] = (),
    times: Times | None = None,
) -> list[Finding]:
    """Runs each search that suits the data, from the settings confirmed so far.

    A trial that has begun is finished, so the budget can be overrun by about that much.
    """
    if not 0 < seconds < np.inf:
        raise ConfigError(f"The budget cannot be {seconds:g}: give a number of seconds above 0.")
    options, deadline = options or Options(), time.monotonic() + seconds
    searches = list(_searches(data, settings, fixed))
    if not searches:
        raise ConfigError("Every setting that would be searched is fixed. Fix fewer.")
    findings: list[Finding] = []
    lacking = []
    for done, search in enumerate(searches):
        share = (deadline - time.monotonic()) / (len(searches) - done)
        if findings and share <= 0:
            log.warning("No time was left for %s. Raise the budget.", search.model)
            continue
        try:
            finding = _run(search, workbench(data, settings), options, times, share)
        except TooLittleData as lack:
            lacking.append(lack)
            log.warning("Skipping %s: %s", search.model, lack)
            continue
        findings.append(finding)
        if finding.confirmed:
            settings = override(settings, finding.changes)
    if not findings:
        raise lacking[0]
    return findings


def _searches(data: Dataset, settings: Settings, fixed: Collection[str]) -> Iterator[Search]:
    # Without ratings, neighbours serve lists, and the error on stand-in ratings matters little.
    plans = {"neighbors": NEIGHBOR_KNOBS}
    if not reads_listens(data, settings.cfbis):
        plans = {"cfbis": PREDICTION_KNOBS + NEIGHBOR_KNOBS}
    if data.trust.nnz:
        plans["feltpn"] = FRIEND_KNOBS
    if settings.lists.model != "blend":
        plans["lists"] = MODEL_KNOBS
    for model, knobs in plans.items():
        free = [[c for c in knob if set(c).isdisjoint(fixed)] for knob in knobs]
        if any(free):
            yield Search(model, free)


def _run(
    search: Search, whole: Workbench, options: Options, times: Times | None, seconds: float
) -> Finding:
    deadline, settings, length = time.monotonic() + seconds, whole.settings, max(options.lengths)
    log.info("Searching for up to %.0f s to improve %s.", max(seconds, 0), search.model)
    options = affordable(options, LIST_MODELS if search.model == "lists" else (), whole)
    test = search.splitter(whole, options, np.random.default_rng([options.seed, 0]), times)
    rest = Workbench(test.train, settings, whole.engine)
    validation = search.splitter(rest, options, np.random.default_rng([options.seed, 1]), times)

    on_test, started = search.judge(test, whole, length), time.monotonic()
    before = on_test(settings)
    deadline -= time.monotonic() - started  # the confirmation will take about as long
    changes, trials = _descend(search, search.judge(validation, whole, length), settings, deadline)
    after = on_test(override(settings, changes)) if changes else before
    gain = search.gain(before, after)
    return Finding(search.model, search.metric, trials, changes, before.value, after.value, gain)


def _descend(search: Search, judge: Judge, start: Settings, deadline: float) -> tuple[Changes, int]:
    """Turns one knob after another until none helps. Gives the changes and the trials made."""
    best, best_score = start, judge(start)
    tried, unturned = [start], 0
    for knob in cycle(search.knobs):
        unturned += 1
        for candidate in [override(best, changes) for changes in knob]:
            if candidate not in tried and time.monotonic() < deadline:
                tried.append(candidate)
                score = judge(candidate)
                gain = search.gain(best_score, score)
                # A gain under half the margin, about one standard error, is mostly noise.
                if gain.value > gain.margin / 2:
                    best, best_score, unturned = candidate, score, 0
        if unturned >= len(search.knobs):
            break
    was, now = _flat(start), _flat(best)
    return {name: value for name, value in now.items() if value != was[name]}, len(tried) - 1


def _flat(settings: Settings) -> Mapping[str, Any]:
    sections = settings.model_dump().items()
    return {f"{name}.{key}": value for name, values in sections for key, value in values.items()}
