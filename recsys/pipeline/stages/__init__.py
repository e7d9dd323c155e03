"""The stages of the job, one in each file. `recsys.registry` lists them in order."""

from pkgutil import resolve_name

from recsys import registry
from recsys.pipeline.stage import Stage

STAGES: dict[str, Stage] = {name: resolve_name(path) for name, path in registry.STAGES.items()}
RESULT_TABLES = {table.name: table for stage in STAGES.values() for table in stage.tables}
ACTIVITY = ("listens", "plays", "ratings")
