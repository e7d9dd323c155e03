"""Builds a draft release from a plan, and takes it through the gate."""

from dataclasses import asdict, dataclass
from pathlib import Path

from recsys.config import Config
from recsys.pipeline import gate
from recsys.pipeline.computing import Progress, compute_stages
from recsys.pipeline.engines import open_engine
from recsys.pipeline.plan import Plan
from recsys.pipeline.recording import Recorder
from recsys.pipeline.stages import RESULT_TABLES
from recsys.releases.artifacts import ARTIFACT_SUFFIX, Artifact
from recsys.releases.draft import Draft
from recsys.releases.release_file import writing
from recsys.releases.store import Manifest, Release, link_or_copy
from recsys.warehouse.history import now
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Snapshot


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
    declared = getattr(plan, "tables", RESULT_TABLES)
    manifest = Manifest(
        record.run_id,
        before.run_id if before else None,
        settings.model_dump(),
        *plan.inputs,
        plan.bases,
        before.accuracy if before else None,
        1,
        [asdict(table) for table in declared.values()],
    )
    release = Release(folder, manifest)
    if before:
        gate.hold_for(gate.input_drift(config, manifest, before), record, accept)

    with (
        open_engine(settings.compute) as engine,
        writing(release.results, settings.compute) as db,
    ):
        draft = Draft(db, record.run_id, pulled.snapshot, pulled.rules, declared)
        if live:
            draft.follow("kept", live.results)
            draft.follow("published", config.published)
        computed = compute_stages(
            plan, settings, draft, engine, recorder, live.folder if live else None, progress
        )
        if computed.measured:
            record.accuracy = manifest.accuracy = computed.accuracy
        _save_artifacts(computed.artifacts, live, folder)
        del computed

        with recorder.stage("gate"):
            gate.check_invariants(draft, record)
            if before:
                tables = [table.name for stage in plan.computed for table in stage.tables]
                gate.hold_for(
                    gate.result_drift(settings.gate, draft, tables, manifest, before),
                    record,
                    accept,
                )
            draft.finish(now())
    return release


def _save_artifacts(artifacts: dict[str, Artifact], live: Release | None, folder: Path) -> None:
    for name, artifact in artifacts.items():
        artifact.save(folder / f"{name}{ARTIFACT_SUFFIX}")
    for path in live.folder.glob(f"*{ARTIFACT_SUFFIX}") if live else ():
        if path.stem not in artifacts:
            link_or_copy(path, folder / path.name)
