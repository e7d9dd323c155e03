"""Settings of what one user may learn about another."""

from pydantic import Field

from recsys.config.section import Length, Section


class Privacy(Section):
    min_listeners: Length = Field(
        3,
        description="Fewest people whose listening may stand behind what a stranger is shown.",
    )
