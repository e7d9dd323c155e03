"""Decides which stages a run computes, and why. A plan is data: `--dry-run` prints it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from recsys.config.settings import Settings
from recsys.errors import RecsysError
from recsys.models.component import Dependencies, setting_values
from recsys.pipeline.code_version import code_version, digest, outside_versions
from recsys.pipeline.stage import Stage
from recsys.pipeline.stages import STAGES
from recsys.releases.manifest import Manifest
from recsys.releases.tables import ResultTable
from recsys.warehouse.database import Rows
from recsys.warehouse.fingerprints import Inputs

Basis = dict[str, Any]
"""All that a stage's tables depend on: checksums of inputs and code, and values of settings."""

FINGERPRINTS = {
    "artists": ["artists", "artist_aliases"],
    "listens": ["listens", "plays", "artist_aliases"],
    "ratings": ["ratings", "artist_aliases"],
    "trust": ["trust_edges"],
    "times": ["listen_times", "play_times", "ratings", "artist_aliases"],
    "tags": ["artist_tags", "artist_aliases"],
    "debuts": ["artist_debuts", "artist_aliases"],
    "blocked_artists": ["blocked_artists", "artist_aliases"],
    "groups": ["user_groups", "group_blocks", "blocked_tags", "artist_aliases"],
}
"""The checksums that cover a part of the dataset, where there is not just one of its own name."""


@dataclass(frozen=True)
class Request:
    only: Sequence[str] = ()
    force: bool = False
    accept: bool = False
    fetch: bool = True

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.only) - set(STAGES)):
            raise RecsysError(f"There is no stage {unknown[0]!r}. Choose from {', '.join(STAGES)}.")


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
    tables: dict[str, ResultTable]
    cfbis_input: str
    """`ratings` or `listens`: what `cfbis.input` comes to in this run."""
    forced: bool = False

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
    for stage in STAGES.values():
        old = live.stages.get(stage.name) if live else None
        needs = stage.dependencies(settings)
        new = _basis(stage, needs, settings, inputs, cfbis_input)
        new |= {
            f"stage {name}": upstream[name]
            for name in upstream
            if STAGES[name].publishes in needs.components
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
    return Plan(
        steps, inputs, computes or changed_inputs, _tables(settings), cfbis_input, request.force
    )


def _tables(settings: Settings) -> dict[str, ResultTable]:
    tables = {table.name: table for stage in STAGES.values() for table in stage.tables}
    seen = tuple(name for name, shelf in settings.shelves.items() if shelf.kind == "rediscover")
    return tables | {"shelves": replace(tables["shelves"], offers_seen=seen)}


def _basis(
    stage: Stage, needs: Dependencies, settings: Settings, inputs: Inputs, cfbis_input: str
) -> Basis:
    basis: Basis = {"code": code_version()}
    basis |= {f"code of {name}": code for name, code in outside_versions(needs.components).items()}
    for name in (*needs.inputs, *stage.inputs):
        if name == "cfbis_input":
            basis[name] = cfbis_input
        part = cfbis_input if name == "cfbis_input" else name
        basis |= {table: inputs.fingerprints.get(table) for table in FINGERPRINTS.get(part, [part])}
    return basis | needs.settings | setting_values(settings, stage.settings)
