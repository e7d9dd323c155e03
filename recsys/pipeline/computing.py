"""Takes the steps of a plan: computes some stages, and carries the others over."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from recsys.config.settings import Settings
from recsys.kernels.engine import Engine
from recsys.models.component import Fitter
from recsys.pipeline.plan import Plan
from recsys.pipeline.recording import Recorder
from recsys.pipeline.stage import Outcome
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
    fitter = Fitter(draft.snapshot.data, settings, engine)
    outcomes: dict[str, Outcome] = {}
    for place, step in enumerate(plan.steps):
        stage = step.stage
        later = [each.stage for each in plan.steps[place + 1 :] if each.action == "compute"]
        needed = {kind for each in later for kind in each.dependencies(settings).components}
        if progress:
            engine.on_progress = partial(progress, stage.name)
        with recorder.stage(stage.name) as record:
            if step.action == "compute":
                if stage.resume and live_folder and not plan.forced:
                    outcomes[stage.name] = stage.resume(fitter, draft, live_folder)
                else:
                    outcomes[stage.name] = stage.compute(fitter, draft)
                record.note = outcomes[stage.name].note
            else:
                record.note = step.reason
                for table in stage.tables if step.basis else ():
                    draft.carry_over(table.name)
                if step.basis and stage.read_back and stage.publishes in needed:
                    fitter = fitter.given(stage.read_back(draft))
            record.status = step.outcome
            record.row_count = sum(draft.count(table.name) for table in stage.tables)
        fitter = fitter.keeping(needed)
    artifacts = {
        name: artifact
        for outcome in outcomes.values()
        for name, artifact in outcome.artifacts.items()
    }
    lists = outcomes.get("recommendations")
    return Computed(artifacts, lists is not None, lists.accuracy if lists else None)
