"""Chooses the lists that a run serves, and measures them on held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from recsys.data.sparse import Array
from recsys.data.splitters import TooLittleData
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.influence_sets import InfluenceSets
from recsys.models.model import Model
from recsys.models.popularity import Popularity
from recsys.ranking.blend import Blend
from recsys.ranking.folds import Fold, make_folds
from recsys.ranking.serving import ServedLists, Server, Source
from recsys.ranking.training import train
from recsys.registry import model_class

LENGTH = 10
JUDGED_FROM = 50
"""With fewer validation users, no model is called worse than another."""


class Accuracy(NamedTuple):
    """NDCG@10 on held-out rows."""

    model: str
    ndcg: float
    popular_ndcg: float
    served_ndcg: float
    standard_error: float
    users: int


class Selection(NamedTuple):
    lists: ServedLists
    accuracy: Accuracy | None
    note: str


def select_lists(fitter: Fitter) -> Selection:
    settings = fitter.settings
    name = note = settings.lists.model
    fit_lead: Callable[[], Model] | None = None
    if name == "blend":
        try:
            fit_lead, (own, popular) = _validate_blend(fitter)
        except TooLittleData:
            name, note = "feltpn", "too little data to learn a blend, so feltpn leads"
    if not fit_lead:
        kind = model_class(name)
        folds = make_folds(fitter, np.random.default_rng(settings.lists.seed), learning=False)
        fit_lead = partial(fitter.fit, kind)
        own, popular = _validate([(fold, fold.fitter.fit(kind)) for fold in folds])
    rejected = settings.gate.beat_popular and _clearly_worse(own, popular)
    if rejected:
        note = f"{name} is clearly worse than popular here, and is not served"
        lists = ServedLists.fallback(fitter)
    else:
        lists = ServedLists.led_by(fit_lead(), fitter)
    if settings.lists.because:
        lists = replace(lists, support=fitter.fit(InfluenceSets).links)
    if not len(own):
        return Selection(lists, None, note)
    served = popular if rejected else own
    error = _standard_error(served) if len(served) >= JUDGED_FROM else 1.0
    accuracy = Accuracy(
        name, float(own.mean()), float(popular.mean()), float(served.mean()), error, len(served)
    )
    note += f"; hold-out NDCG {accuracy.ndcg:.3f}, popular {accuracy.popular_ndcg:.3f}"
    return Selection(lists, accuracy, note)


def _validate_blend(fitter: Fitter) -> tuple[Callable[[], Model], Array]:
    """Keeps no fold, so that their copies of the data are freed before the final fit."""
    training = train(fitter)
    reranker, final_signals, settings = training.reranker, training.final_signals, fitter.settings
    scores = _validate(
        [(fold, Blend.of(signals, reranker, settings)) for fold, signals in training.folds]
    )
    return lambda: Blend.of(final_signals(), reranker, settings), scores


def _validate(folds: Sequence[tuple[Fold, Model]]) -> Array:
    """The validation users' NDCG: a row for the lists that the model leads, and one for popular."""
    scores = []
    for fold, lead in folds:
        histories = fold.fitter.fit(Histories)
        popular = Source(fold.fitter.fit(Popularity))
        # The blend fills ten places by itself, so the models behind it need not be fitted.
        led = (
            ServedLists((Source(lead), popular))
            if isinstance(lead, Blend)
            else ServedLists.led_by(lead, fold.fitter)
        )
        rankers = Server(led, histories), Server(ServedLists((popular,)), histories)
        scores.append([fold.ndcg(ranker, fold.validation_users, LENGTH) for ranker in rankers])
    return np.mean(scores, axis=0)


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 1.0


def _clearly_worse(own: Array, popular: Array) -> bool:
    gap = popular - own
    return len(gap) >= JUDGED_FROM and bool(
        gap.mean() > max(3 * _standard_error(gap), 0.1 * popular.mean())
    )
