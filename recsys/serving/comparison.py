"""Measures the lists of several settings on the same users and the same held-out rows.

Users differ far more than settings do, so two separate samples hide a real loss. The difference
for each user does not.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from recsys.config.settings import Settings
from recsys.data.sparse import Array
from recsys.data.splitters import TooLittleData
from recsys.models.component import Dependencies, Fitter, setting_values
from recsys.models.model import Model
from recsys.ranking.blend import Blend
from recsys.ranking.folds import Fold, make_folds
from recsys.ranking.signals import Signals
from recsys.ranking.training import Learned, still_fits, train
from recsys.registry import model_class
from recsys.serving.list_models import ListModels
from recsys.serving.selection import folds_without_training, validate


class Contender(NamedTuple):
    """One way to make the lists. All that are compared have the same `lists.seed`."""

    settings: Settings
    learned: Learned | None = None
    """A blend's reranker, if one was trained with that seed, which keeps it from the validation
    users. Without it, or if the data has moved on too far, one is trained."""


def ranking_settings(settings: Settings) -> dict[str, Any]:
    """The values, by name, of the settings that can change the accuracy of the lists."""
    models = Dependencies.of(ListModels.components(settings), settings).settings
    choices = "lists.model", "gate.beat_popular", "friends.stored_once"
    return models | setting_values(settings, choices)


def measure_together(fitter: Fitter, contenders: Sequence[Contender]) -> list[Array]:
    """For each contender, the NDCG of what it would serve to each validation user.

    The first contender's settings choose the held-out rows. Each component is fitted without those
    rows, and once for all the contenders whose settings for it agree.
    """
    wholes = [fitter.under(each.settings).for_serving() for each in contenders]
    blends = [_blend(whole, each.learned) for whole, each in zip(wholes, contenders, strict=True)]
    folds = _folds(wholes[0], next(filter(None, blends), None))
    results = []
    for whole, learned in zip(wholes, blends, strict=True):
        settings = whole.settings
        if learned:
            settings = settings.model_copy(update={"signals": learned.settings})
        folds = [_under(fold, settings, whole) for fold in folds]
        scores = validate([(fold, _lead(fold.fitter, learned)) for fold in folds])
        results.append(scores.chart if scores.loses_to_chart(settings) else scores.own)
    return results


def _blend(whole: Fitter, learned: Learned | None) -> Learned | None:
    """None if another model leads, or if there is too little data for a blend."""
    if whole.settings.lists.model == Blend.name:
        with suppress(TooLittleData):
            return learned if learned and still_fits(whole, learned) else train(whole).learned
    return None


def _folds(whole: Fitter, learned: Learned | None) -> list[Fold]:
    """Those on which a run validates."""
    if learned:
        return list(islice(make_folds(whole, learned.future), learned.folds))
    return list(folds_without_training(whole))


def _under(fold: Fold, settings: Settings, whole: Fitter) -> Fold:
    """The same split under other settings, which also decide the friendships that count."""
    fitter = fold.fitter.under(settings)
    if fitter.data.trust is not whole.data.trust:
        fitter = fitter.on(replace(fitter.data, trust=whole.data.trust))
    return replace(fold, fitter=fitter)


def _lead(fitter: Fitter, learned: Learned | None) -> Model:
    if learned:
        signals = Signals.fit(fitter, [model_class(name) for name in learned.signals])
        return Blend.of(signals, learned.reranker, fitter.settings)
    name = fitter.settings.lists.model
    return fitter.fit(model_class("feltpn" if name == Blend.name else name))
