"""Every setting, with its default, its limits and a line on what it does.

`config.toml` and `docs/settings.md` are generated from these classes by `make docs`.
"""

from typing import Any

from pydantic import Field

from recsys.config.connections import Connections
from recsys.config.lists import Lists, SignalName
from recsys.config.models import Cfbis, Friends, Suggestions
from recsys.config.operations import Compute, Export, Gate, Monitor, Schedule, Storage
from recsys.config.privacy import Privacy
from recsys.config.shelves import Shelf, ShelfName


class Settings(Connections):
    storage: Storage = Field(default_factory=Storage)
    friends: Friends = Field(default_factory=Friends)
    cfbis: Cfbis = Field(default_factory=Cfbis)
    lists: Lists = Field(default_factory=Lists)
    signals: dict[SignalName, dict[str, Any]] = Field(default_factory=dict)
    """Each model checks its own, when it is loaded."""
    shelves: dict[ShelfName, Shelf] = Field(default_factory=dict)
    suggestions: Suggestions = Field(default_factory=Suggestions)
    privacy: Privacy = Field(default_factory=Privacy)
    gate: Gate = Field(default_factory=Gate)
    export: Export = Field(default_factory=Export)
    schedule: Schedule = Field(default_factory=Schedule)
    monitor: Monitor = Field(default_factory=Monitor)
    compute: Compute = Field(default_factory=Compute)
