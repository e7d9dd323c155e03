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
from recsys.releases.artifacts import Artifact
from recsys.releases.draft import Draft

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, and how many of its current blocks are done, of how many."""


class Computed(NamedTuple):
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
    keep: Callable[[str, Artifact], None],
    progress: Progress | None,
) -> Computed:
    """Each artifact goes to `keep` as soon as it is made, so that its memory can be freed."""
    fitter = Fitter(draft.snapshot.data, settings, engine)
    computed = Computed(measured=False, accuracy=None)
    # What was carried over was fitted on older data, so fitting it again would not give the same.
    refittable = all(step.action != "carry" for step in plan.steps)
    for place, step in enumerate(plan.steps):
        stage = step.stage
        later = [each.stage for each in plan.steps[place + 1 :] if each.action == "compute"]
        needed = {
            kind for each in later for kind in each.dependencies(settings, refittable).components
        }
        if progress:
            engine.on_progress = partial(progress, stage.name)
        with recorder.stage(stage.name) as record:
            if step.action == "compute":
                if stage.resume and live_folder and not plan.forced:
                    outcome = stage.resume(fitter, draft, live_folder)
                else:
                    outcome = stage.compute(fitter, draft)
                record.note = outcome.note
                for name in outcome.artifacts:
                    keep(name, outcome.artifacts[name])
                if stage.name == "recommendations":
                    computed = Computed(measured=True, accuracy=outcome.accuracy)
                del outcome
            else:
                record.note = step.reason
                for table in stage.tables if step.basis else ():
                    draft.carry_over(table.name)
                if step.basis and stage.read_back and stage.publishes in needed:
                    fitter = fitter.given(stage.read_back(draft))
            record.status = step.outcome
            record.row_count = sum(draft.count(table.name) for table in stage.tables)
        fitter = fitter.keeping(needed)
        draft.free_memory()
    return computed
