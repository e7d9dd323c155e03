"""Builds a draft release from a plan, and takes it through the gate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from recsys.config import Config
from recsys.machine import thread_count
from recsys.models.workbench import Workbench
from recsys.pipeline import gate
from recsys.pipeline.cluster import open_engine
from recsys.pipeline.kept_models import keep_predictor
from recsys.pipeline.plan import Plan, Step
from recsys.pipeline.recording import Recorder
from recsys.pipeline.stages import Build
from recsys.storage.bundles import BUNDLE_SUFFIX, Bundle
from recsys.storage.draft import Draft
from recsys.storage.history import now
from recsys.storage.release_file import writing
from recsys.storage.releases import Manifest, Release, link_or_copy
from recsys.storage.rules import RuleRows
from recsys.storage.snapshot import Snapshot

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, and how many of its current blocks are done, of how many."""


@dataclass(frozen=True)
class Pulled:
    """All that a run read while it held the warehouse."""

    plan: Plan
    snapshot: Snapshot
    rules: RuleRows
    live: Release | None


def build_release(
    config: Config,
    folder: Path,
    pulled: Pulled,
    accept: bool,
    recorder: Recorder,
    progress: Progress | None,
) -> Release:
    settings, record, plan, live = config.settings, recorder.record, pulled.plan, pulled.live
    before = live.manifest if live else None
    manifest = Manifest(
        record.run_id,
        before.run_id if before else None,
        settings.model_dump(),
        *plan.inputs,
        plan.bases,
        before.accuracy if before else None,
    )
    release = Release(folder, manifest)
    if before:
        gate.hold_for(gate.input_drift(config, manifest, before), record, accept)

    with (
        open_engine(settings.compute) as engine,
        writing(release.results, thread_count(settings.compute.threads)) as db,
    ):
        draft = Draft(db, record.run_id, pulled.snapshot, pulled.rules)
        if live:
            draft.follow(live.results, config.published)
        build = Build(Workbench(pulled.snapshot.data, settings, engine), draft)
        for step in plan.steps:
            if progress:
                engine.on_progress = partial(progress, step.stage.name)
            _take_step(step, plan, build, recorder)
        computed = {stage.name for stage in plan.computed}
        if "recommendations" in computed:
            record.accuracy = manifest.accuracy = build.accuracy
        if computed & {"neighbors", "predictions"}:
            build.bundles["predictor"] = keep_predictor(build.bench)
        _save_bundles(build, pulled, folder)
        del build

        with recorder.stage("gate"):
            gate.check_invariants(draft, record)
            if before:
                tables = [table for stage in plan.computed for table in stage.tables]
                gate.hold_for(
                    gate.result_drift(settings.gate, draft, tables, manifest, before),
                    record,
                    accept,
                )
            draft.finish(now())
    return release


def _take_step(step: Step, plan: Plan, build: Build, recorder: Recorder) -> None:
    stage = step.stage
    with recorder.stage(stage.name) as record:
        if step.action == "compute":
            record.note = stage.compute(build)
        else:
            record.note = step.reason
            for table in stage.tables if step.basis else ():
                build.draft.carry_over(table)
            if (
                step.basis
                and stage.reuse
                and any(stage.name in later.after for later in plan.computed)
            ):
                stage.reuse(build)
        record.status = step.outcome
        record.row_count = sum(map(build.draft.count, stage.tables))


def _save_bundles(build: Build, pulled: Pulled, folder: Path) -> None:
    for name, (arrays, facts) in build.bundles.items():
        bundle = Bundle(pulled.snapshot.user_ids, pulled.snapshot.artist_ids, arrays, facts)
        bundle.save(folder / f"{name}{BUNDLE_SUFFIX}")
    for path in pulled.live.folder.glob(f"*{BUNDLE_SUFFIX}") if pulled.live else ():
        if path.stem not in build.bundles:
            link_or_copy(path, folder / path.name)
