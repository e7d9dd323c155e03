"""Chooses the lists that a run serves, and measures them on held-out rows."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from recsys.config.settings import Settings
from recsys.data.sparse import Array
from recsys.data.splitters import TooLittleData
from recsys.models.artist_vectors import ArtistVectors
from recsys.models.component import Dependencies, Fitter
from recsys.models.model import Model, ModelRanker
from recsys.models.popularity import Popularity
from recsys.models.ranker import Ranker
from recsys.models.trending import Trending
from recsys.ranking.blend import Blend
from recsys.ranking.folds import Fold, learns_from_future, make_folds
from recsys.ranking.signals import Signals
from recsys.ranking.training import MEASURED_FOLDS, Training, WarmStart, resume, train
from recsys.registry import model_class
from recsys.serving.list_models import ListModels, ListSource
from recsys.serving.steps import ServedRanker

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
    protocol: Literal["random", "future"]
    trending_ndcg: float | None
    chart: Literal["popular", "trending"]
    """The one that does better for users who have no history, and that they are served."""


class Selection(NamedTuple):
    lists: ListModels
    fitter: Fitter
    """Under the settings that the signals chose, and holding the models that were fitted."""
    accuracy: Accuracy | None
    note: str
    warm_start: WarmStart | None


class Validation(NamedTuple):
    """Each validation user's NDCG, as a mean over the folds that scored them."""

    own: Array
    popular: Array
    trending: Array | None
    trending_leads: bool

    @property
    def chart(self) -> Array:
        """Of the chart that users without a history are served."""
        return self.trending if self.trending_leads and self.trending is not None else self.popular

    def loses_to_chart(self, settings: Settings) -> bool:
        """Whether the chart is served in place of the model."""
        return settings.gate.beat_popular and _clearly_worse(self.own, self.chart)


def select_lists(fitter: Fitter, earlier: WarmStart | None = None) -> Selection:
    settings, fitter = fitter.settings, fitter.for_serving()
    name = note = settings.lists.model
    warm_start = None
    if name == "blend":
        try:
            fitter, warm_start, scores = _train_and_validate(fitter, earlier)
            note += ", as learned before" if warm_start is earlier else ""
        except TooLittleData:
            name, note = "feltpn", "too little data to learn a blend, so feltpn leads"
    if not warm_start:
        folds = folds_without_training(fitter)
        scores = validate([(fold, fold.fitter.fit(model_class(name))) for fold in folds])
    lead: Model | None = None
    if scores.loses_to_chart(settings):
        better = "trending" if scores.trending_leads else "popular"
        note = f"{name} is clearly worse than {better} here, and is not served"
    elif warm_start:
        signals = Signals.fit(fitter, [model_class(each) for each in warm_start.learned.signals])
        lead = Blend.of(signals, warm_start.learned.reranker, settings)
    else:
        lead = fitter.fit(model_class(name))
    lists = replace(
        ListModels.led_by(lead, fitter, scores.trending_leads), vectors=fitter.fit(ArtistVectors)
    )
    accuracy = _summary(name, scores, scores.own if lead else scores.chart)
    return Selection(lists, fitter, accuracy, note + _described(accuracy), warm_start)


def folds_without_training(fitter: Fitter) -> Iterator[Fold]:
    """The folds that measure a model with no reranker to train, so that every user validates."""
    future = learns_from_future(fitter.data)
    return islice(make_folds(fitter, future, validation_share=1), MEASURED_FOLDS if future else 1)


def _train_and_validate(
    fitter: Fitter, earlier: WarmStart | None
) -> tuple[Fitter, WarmStart, Validation]:
    """It returns no fold, so that their copies of the data are freed before the final fit."""
    basis = _basis(fitter.settings)
    if earlier and earlier.basis == basis and (training := resume(fitter, earlier.learned)):
        scores = _validate_blend(training)
        noise = np.hypot(earlier.standard_error, standard_error(scores.own))
        if len(scores.own) and scores.own.mean() >= earlier.ndcg - 2 * noise:
            return training.fitter, earlier, scores
    training = train(fitter)
    scores = _validate_blend(training)
    figures = float(scores.own.sum() / max(len(scores.own), 1)), standard_error(scores.own)
    return training.fitter, WarmStart(training.learned, *figures, basis), scores


def _basis(settings: Settings) -> str:
    return json.dumps(Dependencies.of([Blend], settings).settings, sort_keys=True)


def _validate_blend(training: Training) -> Validation:
    learned, settings = training.learned, training.fitter.settings
    return validate(
        [(fold, Blend.of(signals, learned.reranker, settings)) for fold, signals in training.folds]
    )


def validate(folds: Sequence[tuple[Fold, Model]]) -> Validation:
    users, scores, lead_for_newcomers = [np.zeros(0, np.int32)], [], []
    future = any(fold.newcomers is not None for fold, _ in folds)
    for fold, lead in folds:
        fitter, histories = fold.fitter, fold.histories
        charts = [fitter.fit(Popularity), *([fitter.fit(Trending)] if future else [])]
        # The blend fills ten places by itself, so the models behind it need not be fitted.
        lists = (
            ListModels((ListSource(lead), ListSource(charts[0])), fitter.fit(ArtistVectors))
            if isinstance(lead, Blend)
            else ListModels.led_by(lead, fitter)
        )
        rankers: list[Ranker] = [
            ServedRanker(lists, histories),
            *(ModelRanker(each, histories) for each in charts),
        ]
        users.append(fold.validation_users)
        scores.append([fold.ndcg(ranker, fold.validation_users, LENGTH) for ranker in rankers])
        if fold.newcomers is not None:
            popular, trending = (
                fold.ndcg(ranker, fold.newcomers, LENGTH) for ranker in rankers[1:]
            )
            lead_for_newcomers += list(trending - popular)
    places = np.unique(np.concatenate(users), return_inverse=True)[1]
    table = np.hstack([np.zeros((2 + future, 0)), *scores])
    own, popular, *rest = (np.bincount(places, row) / np.bincount(places) for row in table)
    if not future:
        return Validation(own, popular, None, False)
    gains = lead_for_newcomers if len(lead_for_newcomers) >= JUDGED_FROM else rest[0] - popular
    return Validation(own, popular, rest[0], bool(np.sum(gains) > 0))


def _summary(name: str, scores: Validation, served: Array) -> Accuracy | None:
    if not len(served):
        return None
    return Accuracy(
        name,
        float(scores.own.mean()),
        float(scores.popular.mean()),
        float(served.mean()),
        standard_error(served) if len(served) >= JUDGED_FROM else 1.0,
        len(served),
        "random" if scores.trending is None else "future",
        None if scores.trending is None else float(scores.trending.mean()),
        "trending" if scores.trending_leads else "popular",
    )


def _described(accuracy: Accuracy | None) -> str:
    if not accuracy:
        return ""
    figures = f"{accuracy.ndcg:.3f}, popular {accuracy.popular_ndcg:.3f}"
    if accuracy.protocol == "random":
        return f"; hold-out NDCG {figures}"
    return f"; NDCG on what came next {figures}, trending {accuracy.trending_ndcg:.3f}"


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 1.0


def _clearly_worse(own: Array, popular: Array) -> bool:
    gap = popular - own
    return len(gap) >= JUDGED_FROM and bool(
        gap.mean() > max(3 * standard_error(gap), 0.1 * popular.mean())
    )
