"""Decides which stages a run computes, and why. A plan is data: `--dry-run` prints it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from recsys.bundled_files import PACKAGE, ROOT
from recsys.config.settings import Settings
from recsys.errors import RecsysError
from recsys.pipeline.stages import STAGES, Stage
from recsys.releases.store import Manifest
from recsys.warehouse.database import Rows
from recsys.warehouse.fingerprints import Inputs

Basis = dict[str, Any]
"""All that a stage's tables depend on: checksums of inputs and code, and values of settings."""


@dataclass(frozen=True)
class Request:
    only: Sequence[str] = ()
    force: bool = False
    accept: bool = False

    def __post_init__(self) -> None:
        names = [stage.name for stage in STAGES]
        if unknown := sorted(set(self.only) - set(names)):
            raise RecsysError(f"There is no stage {unknown[0]!r}. Choose from {', '.join(names)}.")


@dataclass(frozen=True)
class Step:
    stage: Stage
    action: Literal["compute", "skip", "carry"]
    reason: str
    basis: Basis | None
    """Of the stage's tables in the new release; None if it has never run."""

    @property
    def outcome(self) -> str:
        return {"compute": "computed", "skip": "skipped", "carry": "carried"}[self.action]


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    inputs: Inputs
    publishes: bool

    @property
    def bases(self) -> dict[str, Basis]:
        return {step.stage.name: step.basis for step in self.steps if step.basis}

    def rows(self) -> Rows:
        rows = [(step.stage.name, step.action, step.reason) for step in self.steps]
        return Rows(["stage", "action", "reason"], rows)

    @property
    def computed(self) -> list[Stage]:
        return [step.stage for step in self.steps if step.action == "compute"]


def make_plan(
    request: Request, settings: Settings, inputs: Inputs, cfbis_input: str, live: Manifest | None
) -> Plan:
    steps = []
    upstream: dict[str, str] = {}
    for stage in STAGES:
        old = live.stages.get(stage.name) if live else None
        new = _basis(stage, settings, inputs, cfbis_input) | {
            f"stage {name}": upstream[name] for name in stage.after
        }
        changed = [key for key in new if old and old.get(key) != new[key]]
        if request.only and stage.name not in request.only:
            step = Step(stage, "carry", "not asked for" if old else "not asked for; never run", old)
        elif old and not changed and not request.force:
            step = Step(stage, "skip", "unchanged", old)
        else:
            reason = (
                f"changed: {', '.join(changed)}" if changed else "forced" if old else "never run"
            )
            step = Step(stage, "compute", reason, new)
        steps.append(step)
        upstream[stage.name] = _digest(json.dumps(step.basis or new, sort_keys=True).encode())
    computes = any(step.action == "compute" for step in steps)
    return Plan(steps, inputs, computes or live is None or live.fingerprints != inputs.fingerprints)


def _basis(stage: Stage, settings: Settings, inputs: Inputs, cfbis_input: str) -> Basis:
    basis: Basis = {"code": code_version()}
    for name in stage.inputs:
        tables = [name]
        if name == "cfbis_input":
            basis[name] = cfbis_input
            tables = ["ratings"] if cfbis_input == "ratings" else ["listens", "plays"]
        basis |= {table: inputs.fingerprints[table] for table in tables}
    for section, values in settings.model_dump().items():
        for key, value in values.items():
            if section in stage.settings or f"{section}.{key}" in stage.settings:
                basis[f"{section}.{key}"] = value
    return basis


@cache
def code_version() -> str:
    """A checksum of the source, so that an upgrade recomputes whether or not its number changed."""
    files = [
        *sorted(PACKAGE.rglob("*.py")),
        *sorted((ROOT / "sql").rglob("*.sql")),
    ]
    return _digest(b"".join(path.read_bytes() for path in files))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
