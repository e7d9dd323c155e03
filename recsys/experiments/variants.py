"""The fitted models of the variants, which share each fit that their settings leave alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from recsys.config.experiments import BUCKETS, CONTROL
from recsys.config.settings import Settings
from recsys.data.batch import UserBatch
from recsys.data.sparse import Array
from recsys.experiments.assignment import Arm, buckets_of
from recsys.experiments.outside_list import OutsideList
from recsys.ranking.blend import Blend
from recsys.ranking.training import WarmStart
from recsys.serving.comparison import ranking_settings
from recsys.serving.home_page import HomePageModel
from recsys.serving.list_models import ListSource
from recsys.serving.selection import Selection, select_lists


@dataclass(frozen=True)
class FittedArm:
    experiment: str
    variant: str
    interleaves: bool
    """Whether its users get a mix of its list and the control's."""
    own_model: HomePageModel | None
    """None if it has the control's settings."""
    outside_list: OutsideList | None

    def model(self, control: HomePageModel) -> HomePageModel:
        """An outside list leads, and the control's models fill what it leaves short."""
        if not self.outside_list:
            return self.own_model or control
        sources = ListSource(self.outside_list), *control.lists.sources
        return replace(control, lists=replace(control.lists, sources=sources))


@dataclass(frozen=True)
class FittedArms:
    arms: tuple[FittedArm, ...]
    by_bucket: Array
    """For each bucket, the place of its arm."""

    stored_by_name: ClassVar = True

    def warm_start_of(self, arm: Arm) -> WarmStart | None:
        same = (a for a in self.arms if (a.experiment, a.variant) == (arm.experiment, arm.variant))
        return next((each.own_model.warm_start for each in same if each.own_model), None)


@dataclass(frozen=True)
class HomePageWithVariants(HomePageModel):
    """The control's model, and the arms of the running experiments if there are any."""

    experiments: FittedArms | None = None

    @staticmethod
    def of(control: HomePageModel, experiments: FittedArms | None) -> "HomePageWithVariants":
        parts = {field.name: getattr(control, field.name) for field in fields(control)}
        return HomePageWithVariants(**parts, experiments=experiments)

    def arms_of(self, batch: UserBatch) -> Iterator[tuple[FittedArm, Array]]:
        """Each arm that has users in the batch, with their rows. Anonymous users are in none."""
        if self.experiments and batch.experiment_keys is not None:
            places = self.experiments.by_bucket[buckets_of(batch.experiment_keys)]
            for place in np.unique(places):
                yield self.experiments.arms[place], np.flatnonzero(places == place)


def all_settings(settings: Settings) -> list[Settings]:
    """The control's, and those of each variant that has its own."""
    return [settings, *(settings.of_variant(v) for v in settings.variants.values() if v.set)]


def list_names(settings: Settings) -> list[str]:
    """Of the outside lists that variants serve."""
    return [variant.list_name for variant in settings.variants.values() if variant.list_name]


def fit_arms(
    arms: Sequence[Arm],
    settings: Settings,
    control: Selection,
    previous: FittedArms | None,
) -> tuple[FittedArms, list[str]]:
    """The arms' models, and notes for the run's record. `previous` gives the warm starts."""
    selections, notes = [(_trained_under(settings), control)], []
    fitted, by_bucket = [], np.zeros(BUCKETS, np.int16)
    for place, arm in enumerate(arms):
        variant, model = settings.variants.get((arm.experiment, arm.variant)), None
        if variant and variant.set:
            own = settings.of_variant(variant)
            key = _trained_under(own)
            if not any(key == known for known, _ in selections):
                earlier = (previous and previous.warm_start_of(arm)) or control.warm_start
                selections.append((key, select_lists(control.fitter.under(own), earlier)))
                notes.append(f"variant {arm.variant}: {selections[-1][1].note}")
            model = _served_under(own, next(each for known, each in selections if known == key))
        interleaves = arm.design == "interleave" and arm.variant != CONTROL
        list_name = variant.list_name if variant else ""
        outside_list = OutsideList.named(list_name, control.fitter.data) if list_name else None
        fitted.append(FittedArm(arm.experiment, arm.variant, interleaves, model, outside_list))
        by_bucket[arm.holds] = place
    return FittedArms(tuple(fitted), by_bucket), notes


def _trained_under(settings: Settings) -> dict[str, Any]:
    """The settings that training and validation depend on."""
    return ranking_settings(settings) | dict.fromkeys(["lists.novelty", "lists.length"])


def _served_under(settings: Settings, selection: Selection) -> HomePageModel:
    """The selection's lists, under settings that differ from its own in serving alone."""
    trained = selection.fitter.settings
    # The length also says how many similar artists are kept, which is no reason to find them again.
    own = settings.lists.model_copy(update={"length": trained.lists.length})
    fitted_under = settings.model_copy(update={"signals": trained.signals, "lists": own})
    lead, *others = selection.lists.sources
    if isinstance(blend := lead.model, Blend):
        lead = replace(lead, model=Blend.of(blend.signals, blend.reranker, settings))
    lists = replace(selection.lists, sources=(lead, *others))
    model = HomePageModel.fit(selection.fitter.under(fitted_under), lists, selection.warm_start)
    return replace(model, length=settings.lists.length)
