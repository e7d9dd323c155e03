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
from recsys.data.metrics import ndcg
from recsys.data.splitters import Split, TooLittleData
from recsys.errors import ConfigError
from recsys.evaluation.estimates import Estimate
from recsys.evaluation.lists import affordable, make_lists
from recsys.evaluation.options import Options
from recsys.evaluation.ratings import RatingTrial
from recsys.evaluation.scoring import new_fitter
from recsys.evaluation.splits import Splitter, split_lists, split_ratings, with_list_split
from recsys.models.component import Fitter, setting_values
from recsys.models.listening import Listening
from recsys.models.ratings import reads_listens
from recsys.registry import model_class, model_names

log = logging.getLogger(__name__)

Changes = dict[str, Any]
Dimension = Sequence[Changes]
"""One dimension of the search space. The search takes its best value, then goes on to the next."""
Objective = Callable[[Settings], Estimate]


def _choices(name: str, *values: Any) -> Dimension:
    return [{name: value} for value in values]


FRIEND_SPACE: list[Dimension] = [
    _choices("friends.add", 3, 10, 30, 1, 0),
    _choices("friends.below", 30, 100, 10, 3),
    _choices("friends.index", "srw", "ra", "aa", "jaccard", "lp"),
    _choices("friends.steps", 2, 3),
]
NEIGHBOR_SPACE: list[Dimension] = [
    [{"cfbis.k": k, "cfbis.reverse_k": k} for k in (30, 150, 15, 300, 70)],
    _choices("cfbis.shrinkage", 100, 10, 300, 0, 30),
    _choices("cfbis.similarity", "baseline", "cosine", "adjusted_cosine"),
    _choices("cfbis.min_common", 1, 2, 5),
]
PREDICTION_SPACE: list[Dimension] = [
    [{"cfbis.formula": 2}, *({"cfbis.formula": 4, "cfbis.alpha": a} for a in (0.25, 0.5, 0.75))],
    _choices("cfbis.center", "baseline", "item_mean"),
    _choices("cfbis.damping", 0.05, 0.5, 1, 3, 0.2, 0),
]


@dataclass(frozen=True)
class Search:
    model: str
    """A list model, `lists` for whichever is configured, or `cfbis` for predicted ratings."""
    space: Sequence[Dimension]

    @property
    def metric(self) -> str:
        return "mae" if self.model == "cfbis" else "ndcg"

    @property
    def splitter(self) -> Splitter:
        return split_ratings if self.metric == "mae" else split_lists

    def gain(self, before: Estimate, after: Estimate) -> Estimate:
        return before - after if self.metric == "mae" else after - before

    def objective(self, split: Split, whole: Fitter, length: int) -> Objective:
        if self.metric == "ndcg":
            return partial(self._ndcg, split, whole.on(split.train), length)
        trial = RatingTrial(split, whole.settings, whole.engine)
        return lambda settings: trial.score(settings)["all"]["mae"]

    def _ndcg(self, split: Split, base: Fitter, length: int, settings: Settings) -> Estimate:
        base.fit(Listening)
        fitter = base.under(settings)
        model = settings.lists.model if self.model == "lists" else self.model
        top = make_lists(fitter, model, split.users, length)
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
            finding = _run(search, new_fitter(data, settings), options, share)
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
    plans = {"neighbors": NEIGHBOR_SPACE}
    if not reads_listens(data, settings.cfbis):
        plans = {"cfbis": PREDICTION_SPACE + NEIGHBOR_SPACE}
    if data.trust.nnz:
        plans["feltpn"] = FRIEND_SPACE
    if settings.lists.model != "blend":
        # The blend chooses its own settings, and one fit of it would use up most budgets.
        names = [
            name for name in model_names() if name != "blend" and model_class(name).suits(data)
        ]
        plans["lists"] = [_choices("lists.model", *names)]
    for model, space in plans.items():
        free = [[c for c in dimension if set(c).isdisjoint(fixed)] for dimension in space]
        if any(free):
            yield Search(model, free)


def _run(search: Search, whole: Fitter, options: Options, seconds: float) -> Finding:
    deadline, settings, length = time.monotonic() + seconds, whole.settings, max(options.lengths)
    log.info("Searching for up to %.0f s to improve %s.", max(seconds, 0), search.model)
    if search.metric == "ndcg":
        options = with_list_split(options, whole.data)
    options = affordable(options, model_names() if search.model == "lists" else (), whole)
    test = search.splitter(whole, options, np.random.default_rng([options.seed, 0]))
    rest = whole.on(test.train)
    validation = search.splitter(rest, options, np.random.default_rng([options.seed, 1]))

    on_test, started = search.objective(test, whole, length), time.monotonic()
    before = on_test(settings)
    deadline -= time.monotonic() - started  # the confirmation will take about as long
    changes, trials = _descend(
        search, search.objective(validation, whole, length), settings, deadline
    )
    after = on_test(override(settings, changes)) if changes else before
    gain = search.gain(before, after)
    return Finding(search.model, search.metric, trials, changes, before.value, after.value, gain)


def _descend(
    search: Search, objective: Objective, start: Settings, deadline: float
) -> tuple[Changes, int]:
    """Coordinate descent, until no setting helps. Returns the changes and the number of trials."""
    best, best_score = start, objective(start)
    tried, unimproved = [start], 0
    for dimension in cycle(search.space):
        unimproved += 1
        for candidate in [override(best, changes) for changes in dimension]:
            if candidate not in tried and time.monotonic() < deadline:
                tried.append(candidate)
                score = objective(candidate)
                gain = search.gain(best_score, score)
                # A gain under half the margin, about one standard error, is mostly noise.
                if gain.value > gain.margin / 2:
                    best, best_score, unimproved = candidate, score, 0
        if unimproved >= len(search.space):
            break
    was, now = _flat(start), _flat(best)
    return {name: value for name, value in now.items() if value != was[name]}, len(tried) - 1


def _flat(settings: Settings) -> Mapping[str, Any]:
    return setting_values(settings, ["friends", "cfbis", "lists"])
