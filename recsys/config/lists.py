"""Settings of the lists that users are shown."""

from typing import Annotated

from pydantic import AfterValidator, Field

from recsys.config.section import Count, Length, Section, Share
from recsys.registry import MODELS, model_names


def _known_model(name: str) -> str:
    if name not in MODELS and name not in model_names():
        raise ValueError(f"choose from {', '.join(model_names())}")
    return name


def _known_signal(name: str) -> str:
    if name == "blend":
        raise ValueError("the blend cannot be one of its own signals")
    return _known_model(name)


ModelName = Annotated[str, AfterValidator(_known_model)]
SignalName = Annotated[str, AfterValidator(_known_signal)]


class Lists(Section):
    length: Length = Field(20, description="Artists in each user's list.")
    model: ModelName = Field(
        "blend", description="Model that leads the lists; docs/algorithms.md has them all."
    )
    signals: list[SignalName] = Field(
        [], description="Models that the blend combines; empty: the usual and all installed ones."
    )
    novelty: Share = Field(0, description="Trades the blend's accuracy for less popular artists.")
    because: bool = Field(
        False, description="Fill because_artist_id, which reveals some of each user's listens."
    )
    seed: Count = Field(0, description="Seed of the hold-outs and of all that is learned.")
