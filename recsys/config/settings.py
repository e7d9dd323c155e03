"""Every setting, with its default, its limits and a line on what it does.

`config.toml` and `docs/settings.md` are generated from these classes by `make docs`.
"""

from typing import Any, Self

from pydantic import Field, model_validator

from recsys.config.connections import Connections
from recsys.config.experiments import BUCKETS, Experiment, Name, Variant
from recsys.config.lists import Lists, SignalName
from recsys.config.models import Cfbis, Friends, Suggestions
from recsys.config.operations import Compute, Export, Gate, Monitor, Schedule, Storage
from recsys.config.privacy import Privacy
from recsys.config.shelves import Shelf, ShelfName
from recsys.errors import ConfigError


class Settings(Connections):
    storage: Storage = Field(default_factory=Storage)
    friends: Friends = Field(default_factory=Friends)
    cfbis: Cfbis = Field(default_factory=Cfbis)
    lists: Lists = Field(default_factory=Lists)
    signals: dict[SignalName, dict[str, Any]] = Field(default_factory=dict)
    """Each model checks its own, when it is loaded."""
    shelves: dict[ShelfName, Shelf] = Field(default_factory=dict)
    experiments: dict[Name, Experiment] = Field(default_factory=dict)
    suggestions: Suggestions = Field(default_factory=Suggestions)
    privacy: Privacy = Field(default_factory=Privacy)
    gate: Gate = Field(default_factory=Gate)
    export: Export = Field(default_factory=Export)
    schedule: Schedule = Field(default_factory=Schedule)
    monitor: Monitor = Field(default_factory=Monitor)
    compute: Compute = Field(default_factory=Compute)

    def of_variant(self, variant: Variant) -> "Settings":
        """The settings under which the variant's lists are made."""
        from recsys.config.loading import override

        return override(self.model_copy(update={"experiments": {}}), variant.set)

    @property
    def variants(self) -> dict[tuple[str, str], Variant]:
        """By the names of the experiment and of the variant."""
        return {
            (name, key): variant
            for name, experiment in self.experiments.items()
            for key, variant in experiment.variants.items()
        }

    @model_validator(mode="after")
    def _variants_are_possible(self) -> Self:
        if (taken := sum(variant.buckets for variant in self.variants.values())) > BUCKETS:
            raise ConfigError(
                f"The shares of all experiments' variants add up to {taken / BUCKETS:g}. No user "
                "can be in two variants, so lower them to a sum of 1 at most."
            )
        for (experiment, name), variant in self.variants.items():
            try:
                self.of_variant(variant)
            except ConfigError as error:
                raise ConfigError(
                    f"In experiments.{experiment}.variants.{name}.set: {error}"
                ) from None
        return self
