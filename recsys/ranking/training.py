"""Trains the blend: fits the signals without some rows, and learns which candidates those were."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from recsys.config.settings import Settings
from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, Matrix, row_counts
from recsys.data.splitters import TooLittleData
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import Model, ModelRanker, Search
from recsys.models.saving import save
from recsys.models.taste import Taste
from recsys.ranking.folds import Fold, make_folds
from recsys.ranking.reranker import Reranker, gather_examples
from recsys.ranking.signals import Signals, signal_classes

FEWEST_USERS = 100
NEGLIGIBLE = 0.01
"""If the hold-out hides less than this share of the likes, its artist models also serve."""
CHOOSING_USERS, CHOOSING_LENGTH = 4000, 50
"""The ridge is chosen on long lists, whose NDCG is less noisy."""


@dataclass(frozen=True)
class Training:
    reranker: Reranker
    folds: list[tuple[Fold, Signals]]
    final_signals: Callable[[], Signals]
    """Fits the signals to all of the data."""


def train(fitter: Fitter) -> Training:
    random = np.random.default_rng(fitter.settings.lists.seed)
    folds = make_folds(fitter, random)
    first = folds[0]
    if len(first.training_users) + len(first.validation_users) < FEWEST_USERS:
        raise TooLittleData("Too few users like two artists.")
    kinds = [kind for kind in signal_classes(fitter.settings) if kind.suits(fitter.data)]
    users = random.permutation(first.training_users)[:CHOOSING_USERS]
    users = users[row_counts(first.held)[users] <= row_counts(first.fitter.fit(Taste).likes)[users]]
    settings = fitter.settings
    for kind in kinds:
        if kind.search and not getattr(kind.own_settings(settings), kind.search.key):
            value, model = _search(kind, kind.search, first, users)
            settings = with_setting(settings, kind, kind.search.key, value)
            first = replace(first, fitter=first.fitter.given(model))
    folds = [first, *(replace(fold, fitter=fold.fitter.under(settings)) for fold in folds[1:])]
    fitted = [(fold, Signals.fit(fold.fitter, kinds)) for fold in folds]
    examples = []
    for fold, signals in fitted:
        describe = partial(_describe, signals, fold.fitter.fit(Histories), fold.excluded)
        examples += gather_examples(describe, fold.training_users, fold.held, fitter.engine)
    reranker = Reranker.learn(
        examples, fitted[0][1].owners.index("user's artists"), random, fitter.engine
    )
    if not reranker:
        raise TooLittleData("Too few held-out rows are among the candidates.")
    whole = fitter.under(settings)
    if first.held.nnz <= NEGLIGIBLE * fitter.fit(Taste).likes.nnz:
        whole = whole.given(*(model for model in fitted[-1][1].models if not save(model).user_axes))
    return Training(reranker, fitted, partial(Signals.fit, whole, kinds))


def _describe(
    signals: Signals, histories: Histories, excluded: Exclusions, rows: Array
) -> tuple[Matrix, Array]:
    return signals.describe(histories[rows], excluded[rows])


def with_setting(settings: Settings, kind: type[Model], key: str, value: float) -> Settings:
    own = {**settings.signals.get(kind.name, {}), key: value}
    return settings.model_copy(update={"signals": {**settings.signals, kind.name: own}})


def _search(kind: type[Model], search: Search, fold: Fold, users: Array) -> tuple[float, Model]:
    """Climbs to the value with which the model alone ranks best for these users."""
    fitter = fold.fitter
    for part in kind.needs:
        fitter.fit(part)
    histories = fitter.fit(Histories)

    def trial(step: int) -> tuple[float, Model]:
        settings = with_setting(
            fitter.settings, kind, search.key, search.first * search.factor**step
        )
        model = fitter.under(settings).fit(kind)
        return float(fold.ndcg(ModelRanker(model, histories), users, CHOOSING_LENGTH).mean()), model

    tried: dict[int, tuple[float, Model]] = {}
    best = 0
    while steps := [
        step
        for step in (best, best - 1, best + 1)
        if step not in tried and abs(step) <= search.steps
    ]:
        tried |= dict(zip(steps, fitter.engine.local().map(trial, steps), strict=True))
        best = max(tried, key=lambda step: tried[step][0])
    return search.first * search.factor ** _peak({s: tried[s][0] for s in tried}, best), tried[
        best
    ][1]


def _peak(scores: dict[int, float], best: int) -> float:
    """The top of the parabola through the best step and the two beside it."""
    if best - 1 not in scores or best + 1 not in scores:
        return best
    below, above = scores[best] - scores[best - 1], scores[best] - scores[best + 1]
    return best + (below - above) / (2 * (below + above)) if below + above else best
