"""Decides what the job does with each stage, and why. A plan is data: `--dry-run` prints it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from recsys.config.settings import Settings
from recsys.data.inputs import fingerprints_of
from recsys.errors import RecsysError, RunNeededError
from recsys.models.component import Dependencies, setting_values
from recsys.pipeline.code_version import code_version, digest, outside_packages, outside_versions
from recsys.pipeline.stage import Stage
from recsys.pipeline.stages import STAGES
from recsys.releases.manifest import REFRESHED, Manifest
from recsys.releases.tables import ResultTable
from recsys.warehouse.database import Rows
from recsys.warehouse.fingerprints import Inputs
from recsys.warehouse.history import RunKind

Basis = dict[str, Any]
"""All that a stage's tables depend on: checksums of inputs and code, and values of settings."""


@dataclass(frozen=True)
class Request:
    only: Sequence[str] = ()
    force: bool = False
    accept: bool = False
    fetch: bool = True
    kind: RunKind = "run"

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.only) - set(STAGES)):
            raise RecsysError(f"There is no stage {unknown[0]!r}. Choose from {', '.join(STAGES)}.")


@dataclass(frozen=True)
class Step:
    stage: Stage[Any]
    action: Literal["compute", "skip", "carry", "refresh"]
    """`compute` fits the stage, and `refresh` scores with its live model. The others keep its rows:
    `skip` as they are up to date, and `carry` although they are not."""
    reason: str
    basis: Basis | None
    """Of the stage's tables in the new release; None if it has never run."""

    @property
    def outcome(self) -> str:
        return {"skip": "skipped", "carry": "carried"}.get(self.action, "computed")


@dataclass(frozen=True)
class Plan:
    request: Request
    steps: list[Step]
    inputs: Inputs
    publishes: bool
    """Whether a release is built. A preview always is, even if it equals the live one."""
    tables: dict[str, ResultTable]
    cfbis_input: str
    """`ratings` or `listens`: what `cfbis.input` comes to in this run."""

    @property
    def bases(self) -> dict[str, Basis]:
        return {step.stage.name: step.basis for step in self.steps if step.basis}

    def rows(self) -> Rows:
        rows = [(step.stage.name, step.action, step.reason) for step in self.steps]
        return Rows(["stage", "action", "reason"], rows)

    @property
    def carries_rows(self) -> bool:
        """Whether any table is kept although it may be out of date."""
        return any(step.action == "carry" and step.basis for step in self.steps)

    @property
    def reads_times(self) -> bool:
        scoring = [step.basis or {} for step in self.steps if step.action in ("compute", "refresh")]
        return any(set(fingerprints_of("times")) <= basis.keys() for basis in scoring)

    @property
    def computed(self) -> list[Stage[Any]]:
        return [step.stage for step in self.steps if step.action == "compute"]


def plan_run(
    request: Request, settings: Settings, inputs: Inputs, cfbis_input: str, live: Manifest | None
) -> Plan:
    steps = []
    upstream: dict[str, str] = {}
    for stage in STAGES.values():
        old = live.stages.get(stage.name) if live else None
        needs = stage.dependencies(settings)
        new = _basis(stage, needs, settings, inputs, cfbis_input)
        new |= {
            f"stage {name}": upstream[name]
            for name in upstream
            if STAGES[name].provides in needs.components
        }
        changed = [key for key in {**new, **old} if old.get(key) != new.get(key)] if old else []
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
        upstream[stage.name] = digest(json.dumps(step.basis or new, sort_keys=True).encode())
    computes = any(step.action == "compute" for step in steps)
    changed_inputs = live is None or live.fingerprints != inputs.fingerprints
    tables = {
        table.name: table for stage in STAGES.values() for table in stage.tables_for(settings)
    }
    publishes = computes or changed_inputs or request.kind == "preview"
    return Plan(request, steps, inputs, publishes, tables, cfbis_input)


def plan_refresh(request: Request, settings: Settings, inputs: Inputs, live: Manifest) -> Plan:
    """Raises `RunNeededError` unless the live models are those that a run would start from.

    The stages keep the basis that their models were fitted on, so that a run sees what is new.
    """
    plan = plan_run(request, settings, inputs, live.cfbis_input or "", live)
    if idle := [
        s.name for s in STAGES.values() if s.measures_accuracy and s.name not in live.stages
    ]:
        raise RunNeededError(f"the stage {idle[0]} has never run")
    changed = {
        key
        for name, old in live.stages.items()
        for new in [plan.bases.get(name, {})]
        for key in {*old, *new} - {*inputs.fingerprints, REFRESHED, "cfbis_input"}
        if old.get(key) != new.get(key) and not key.startswith("stage ")
    }
    if any(key.partition(" ")[0] == "code" for key in changed):
        raise RunNeededError("the code has changed since the live models were fitted")
    if changed:
        raise RunNeededError(f"settings have changed ({', '.join(sorted(changed))})")
    steps = [
        Step(stage, "refresh", "with the live model", old | {REFRESHED: True})
        if (old := live.stages.get(stage.name)) and stage.scores_users
        else Step(stage, "carry", "only a run computes it", old)
        for stage in STAGES.values()
    ]
    return replace(plan, steps=steps)


def _basis(
    stage: Stage[Any], needs: Dependencies, settings: Settings, inputs: Inputs, cfbis_input: str
) -> Basis:
    basis: Basis = {"code": code_version()}
    outside = outside_versions(outside_packages(needs.components))
    basis |= {f"code of {name}": code for name, code in outside.items()}
    for name in (*needs.inputs, *stage.inputs):
        if name == "cfbis_input":
            basis[name] = cfbis_input
        part = cfbis_input if name == "cfbis_input" else name
        if part:  # what CFBIS reads is unknown until it has run, or the data is pulled
            basis |= {table: inputs.fingerprints.get(table) for table in fingerprints_of(part)}
    return basis | needs.settings | setting_values(settings, stage.reads)
