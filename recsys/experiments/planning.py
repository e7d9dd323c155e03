"""What the job reads for experiments while it holds the warehouse."""

from dataclasses import replace

import numpy as np

from recsys.config.settings import Settings
from recsys.data.batch import EXPERIMENT_KEYS
from recsys.data.dataset import Dataset
from recsys.experiments.assignment import Arm, allocate, changed_arms, text_keys
from recsys.experiments.variants import all_settings, list_names
from recsys.warehouse.database import Connection
from recsys.warehouse.experiment_log import VARIANTS
from recsys.warehouse.snapshot import Snapshot

_EARLIER_ARMS = """
    SELECT experiment, variant, design, settings, buckets, end_tick IS NULL AS is_running
    FROM experiment_phases
    QUALIFY phase = max(phase) OVER (PARTITION BY experiment, variant)
    ORDER BY is_running DESC, phase DESC, experiment, variant"""


def names_to_pull(settings: Settings) -> list[str]:
    """The shelves and outside lists that the settings name, for the control or for any variant."""
    shelves = dict.fromkeys(name for each in all_settings(settings) for name in each.shelves)
    return [*shelves, *list_names(settings)]


def with_experiments(
    db: Connection, settings: Settings, snapshot: Snapshot
) -> tuple[Snapshot, list[str]]:
    """The snapshot with the arms and each user's key, and the reasons to hold new lists."""
    if not settings.experiments:
        return snapshot, []
    earlier = [(Arm(*row), running) for *row, running in db.execute(_EARLIER_ARMS).fetchall()]
    arms = allocate(settings, [arm for arm, _ in earlier])
    tables = {
        VARIANTS: dict(zip(Arm._fields, np.array(arms, object).T, strict=True)),
        EXPERIMENT_KEYS: {"key": text_keys(snapshot.user_ids.to_pylist())},
    }
    data = replace(snapshot.data, tables={**snapshot.data.tables, **tables})
    changes = changed_arms(arms, [arm for arm, running in earlier if running])
    return replace(snapshot, data=data), list(changes)


def arms_in(data: Dataset) -> list[Arm]:
    return [Arm(*row) for row in zip(*data.tables.get(VARIANTS, {}).values(), strict=True)]
