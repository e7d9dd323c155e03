"""Tells whether the inputs have changed, however they were changed."""

import json
from contextlib import suppress
from typing import NamedTuple

from recsys.config import Config
from recsys.data.inputs import INPUTS, WITHHELD, Fingerprint
from recsys.warehouse.database import Connection
from recsys.warehouse.files import log_of, write_state
from recsys.warehouse.in_force import define_in_force, stop_clock, sum_impressions
from recsys.warehouse.withheld import withheld_artists


class Inputs(NamedTuple):
    fingerprints: dict[str, str]
    row_counts: dict[str, int]


def measure_inputs(warehouse: Connection) -> Inputs:
    stop_clock(warehouse)
    define_in_force(warehouse)
    sum_impressions(warehouse, anew=True)
    fingerprints = [each for table in INPUTS.values() for each in table.fingerprints]
    fingerprints.append(Fingerprint(WITHHELD, "artist_id", f"({withheld_artists(warehouse)})"))
    queries = (
        f"SELECT '{each.name}', {each.size}, {each.checksum} FROM {each.rows}"
        for each in fingerprints
    )
    rows = warehouse.execute(" UNION ALL ".join(queries)).fetchall()
    return Inputs(
        {name: f"{count}:{checksum}" for name, count, checksum in rows},
        {name: count for name, count, _ in rows},
    )


def remember_inputs(config: Config, inputs: Inputs) -> None:
    """Note the inputs beside the file's size and time. The caller holds the warehouse.

    It spares `status` a scan. A run never relies on it.
    """
    with suppress(OSError):
        write_state(config, config.state / "inputs.json", json.dumps([_signature(config), *inputs]))


def remembered_inputs(config: Config) -> Inputs | None:
    """The noted inputs, if the warehouse has not been written since."""
    with suppress(OSError, ValueError, TypeError):
        signature, *inputs = json.loads((config.state / "inputs.json").read_text(encoding="utf-8"))
        if signature == _signature(config):
            return Inputs(*inputs)
    return None


def _signature(config: Config) -> list[list[int]]:
    warehouse = config.warehouse.resolve()
    files = [path.stat() for path in (warehouse, log_of(warehouse)) if path.exists()]
    return [[file.st_ino, file.st_size, file.st_mtime_ns] for file in files if file.st_size]
