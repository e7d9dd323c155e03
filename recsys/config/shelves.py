"""Settings of the shelves of a home page."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from recsys.config.section import Count, Length, Section

ShelfName = Annotated[str, StringConstraints(min_length=1, max_length=100)]


class Shelf(Section):
    kind: Literal["for_you", "because", "new", "trending", "rediscover"] = Field(
        "for_you", description="What the shelf holds."
    )
    length: int = Field(10, ge=1, le=1000, description="Artists on the shelf.")
    tags: list[str] = Field([], description="Only artists with one of these tags; empty: any.")
    days: Length = Field(
        90, description="new: how recent an artist is; rediscover: how long it has gone unplayed."
    )
    repeat_after_days: Count = Field(
        0, description="Leave out what was shown on this shelf within so many days."
    )

    @field_validator("tags", mode="before")
    @classmethod
    def _one_or_several(cls, tags: object) -> object:
        return [tags] if isinstance(tags, str) else tags
