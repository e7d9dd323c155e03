"""The stages of the job, one in each file. `recsys.registry` lists them in order."""

from pkgutil import resolve_name
from typing import Any

from recsys import registry
from recsys.pipeline.stage import Stage

STAGES: dict[str, Stage[Any]] = {
    name: resolve_name(path)() for name, path in registry.STAGES.items()
}
