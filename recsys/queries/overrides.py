"""Tells a caller that a setting which they overrode has no effect on a look-up."""

import logging
from collections.abc import Iterable
from typing import Any

from recsys.config import Config
from recsys.releases.store import live_release

log = logging.getLogger(__name__)

READ_BY_LOOKUPS = ("storage", "compute", "monitor")


def warn_of_idle_overrides(config: Config, names: Iterable[str]) -> None:
    """An override that the live release was computed with is in effect, and gets no warning."""
    names = [name for name in names if name.partition(".")[0] not in READ_BY_LOOKUPS]
    live = live_release(config) if names else None
    if not live:
        return
    wanted, idle = config.settings.model_dump(), []
    for name in names:
        # A stage that the last run left out was computed under an earlier run's settings.
        used = [stage[name] for stage in live.manifest.stages.values() if name in stage]
        if any(_value(wanted, name) != v for v in used or [_value(live.manifest.settings, name)]):
            idle.append(name)
    if idle:
        log.warning(
            "Setting %s cannot change a published result, and a look-up only reads those. "
            "To apply it, run the job with that setting.",
            " or ".join(idle),
        )


def _value(settings: Any, name: str) -> Any:
    for key in name.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings
