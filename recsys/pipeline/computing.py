"""Takes the steps of a plan: computes some stages, and carries the others over."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from recsys.config.settings import Settings
from recsys.kernels.engine import Engine
from recsys.models.workbench import Workbench
from recsys.pipeline.kept_models import keep_predictor
from recsys.pipeline.plan import Plan, Step
from recsys.pipeline.recording import Recorder
from recsys.pipeline.stages import Build
from recsys.releases.artifacts import Artifact
from recsys.releases.draft import Draft

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, and how many of its current blocks are done, of how many."""


class Computed(NamedTuple):
    artifacts: dict[str, Artifact]
    """By name. The live release's other artifacts carry over."""
    measured: bool
    """Whether the lists were computed, so that `accuracy` replaces the live release's."""
    accuracy: dict[str, Any] | None


def compute_stages(
    plan: Plan,
    settings: Settings,
    draft: Draft,
    engine: Engine,
    recorder: Recorder,
    live_folder: Path | None,
    progress: Progress | None,
) -> Computed:
    snapshot = draft.snapshot
    build = Build(Workbench(snapshot.data, settings, engine), draft)
    for step in plan.steps:
        if progress:
            engine.on_progress = partial(progress, step.stage.name)
        _take_step(step, plan, build, recorder)
    computed = {stage.name for stage in plan.computed}
    if computed & {"neighbors", "predictions"}:
        build.bundles["predictor"] = keep_predictor(build.bench)
    artifacts = {
        name: Artifact(snapshot.user_ids, snapshot.artist_ids, *kept)
        for name, kept in build.bundles.items()
    }
    return Computed(artifacts, "recommendations" in computed, build.accuracy)


def _take_step(step: Step, plan: Plan, build: Build, recorder: Recorder) -> None:
    stage = step.stage
    with recorder.stage(stage.name) as record:
        if step.action == "compute":
            record.note = stage.compute(build)
        else:
            record.note = step.reason
            for table in stage.tables if step.basis else ():
                build.draft.carry_over(table.name)
            if (
                step.basis
                and stage.reuse
                and any(stage.name in later.after for later in plan.computed)
            ):
                stage.reuse(build)
        record.status = step.outcome
        record.row_count = sum(build.draft.count(table.name) for table in stage.tables)
