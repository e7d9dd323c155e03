"""Settings of experiments, which give some users other lists and measure what they then play."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from recsys.config.section import Section

Name = Annotated[str, StringConstraints(min_length=1, max_length=100)]

CONTROL = "control"
"""The variant of the users who get the project's own settings."""
BUCKETS = 10_000
"""Users are assigned in this many equal groups, so a share is rounded to a multiple of 0.0001."""

_VARIABLE = "lists.", "signals.", "shelves.", "friends.", "cfbis.", "gate.beat_popular."
_OF_THE_PAGE = "shelves.", "lists.length.", "lists.because."
"""An interleaved list is one list on one page, so its two sides cannot differ in these."""


def is_variable(name: str) -> bool:
    """Whether a variant may have its own value. Consent and privacy are the same for everyone."""
    return f"{name}.".startswith(_VARIABLE) and name != "friends.stored_once"


def dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their full names, such as `lists.novelty`."""
    found: dict[str, Any] = {}
    for key, value in values.items():
        nested = isinstance(value, Mapping) and value
        found |= dotted(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return found


class Variant(Section):
    share: float = Field(ge=1 / BUCKETS, le=1, examples=[0.5], description="Share of all users.")
    set: dict[str, Any] = Field(
        {}, description='Its own settings, such as { "lists.novelty" = 0.5 }.'
    )
    list_name: str = Field("", description="Or a list from outside_lists that it serves.")

    @field_validator("set")
    @classmethod
    def _settings_of_the_lists(cls, given: dict[str, Any]) -> dict[str, Any]:
        values = dotted(given)
        if fixed := [name for name in values if not is_variable(name)]:
            raise ValueError(
                f"a variant cannot set {fixed[0]}. It can set gate.beat_popular and what is under "
                "lists, signals, shelves, cfbis and friends, except friends.stored_once"
            )
        return values

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.set and self.list_name:
            raise ValueError("give set or list_name, not both")
        return self

    @property
    def buckets(self) -> int:
        return round(self.share * BUCKETS)


class Experiment(Section):
    design: Literal["split", "interleave"] = Field(
        "split", description="Whether a variant's users get its list, or a mix with the control's."
    )
    variants: dict[Name, Variant] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        if not self.variants:
            raise ValueError("it needs a variant, as in [experiments.NAME.variants.V]")
        if CONTROL in self.variants:
            raise ValueError(f"{CONTROL} is the name for the users outside every variant")
        for name in (name for variant in self.variants.values() for name in variant.set):
            if self.design == "interleave" and f"{name}.".startswith(_OF_THE_PAGE):
                raise ValueError(f"interleaving compares two orders of one list; split for {name}")
        return self
