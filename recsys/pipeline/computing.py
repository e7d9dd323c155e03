"""Takes the steps of a plan: computes some stages, and carries the others over."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from recsys.config.settings import Settings
from recsys.kernels.engine import Engine
from recsys.models.component import Fitter
from recsys.pipeline.head_start import HeadStart
from recsys.pipeline.plan import Plan
from recsys.pipeline.recording import Recorder
from recsys.pipeline.stage import Outcome, Stage
from recsys.releases.artifacts import Artifact
from recsys.releases.draft import Draft
from recsys.warehouse.database import drop_buffers

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, and how many of its current blocks are done, of how many."""
Keep = Callable[[str, Artifact], None]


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
    keep: Keep,
    progress: Progress | None,
) -> Computed:
    """Each artifact goes to `keep` as soon as it is made, so that its memory can be freed."""
    fitter = Fitter(draft.snapshot.data, settings, engine)
    earlier = None if plan.forced else live_folder
    computed = Computed(measured=False, accuracy=None)
    # What was carried over was fitted on older data, so fitting it again would not give the same.
    refittable = all(step.action != "carry" for step in plan.steps)
    needs = {s.name: s.dependencies(settings, refittable).components for s in plan.computed}
    with ExitStack() as threads:
        learners = {
            stage.name: threads.enter_context(HeadStart(stage.learn, earlier))
            for stage in plan.computed
            if stage.learn
        }
        for place, step in enumerate(plan.steps):
            stage, later = step.stage, [each.stage for each in plan.steps[place + 1 :]]
            needed = {kind for each in later for kind in needs.get(each.name, ())}
            if progress:
                engine.on_progress = partial(progress, stage.name)
            with recorder.stage(stage.name) as record:
                if step.action == "compute":
                    outcome = _compute(stage, fitter, draft, learners.pop(stage.name, None), keep)
                    record.note = outcome.note
                    if stage.name == "recommendations":
                        computed = Computed(measured=True, accuracy=outcome.accuracy)
                else:
                    record.note = step.reason
                    for table in stage.tables if step.basis else ():
                        draft.carry_over(table.name)
                    if step.basis and stage.read_back and stage.publishes in needed:
                        fitter = fitter.given(stage.read_back(draft))
                record.status = step.outcome
                record.row_count = sum(draft.count(table.name) for table in stage.tables)
            fitter = fitter.keeping(needed)
            drop_buffers(draft.db, settings.compute)
            for name, learner in learners.items():
                if not any(each.publishes in needs[name] for each in later):
                    learner.offer(fitter)
    return computed


def _compute(
    stage: Stage, fitter: Fitter, draft: Draft, learner: HeadStart | None, keep: Keep
) -> Outcome:
    """The outcome, less its artifacts."""
    outcome = stage.compute(fitter, draft, *([learner.result(fitter)] if learner else []))
    for name, artifact in outcome.artifacts.items():
        keep(name, artifact)
    return replace(outcome, artifacts={})
