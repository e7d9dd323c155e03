"""Builds a draft release from a plan, and takes it through the gate."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from recsys.config import Config
from recsys.pipeline import gate
from recsys.pipeline.computing import Keep, Progress, compute_stages
from recsys.pipeline.engines import open_engine
from recsys.pipeline.input_drift import Evidence, input_drift
from recsys.pipeline.plan import Plan
from recsys.pipeline.recording import Recorder
from recsys.releases.artifacts import Artifact
from recsys.releases.draft import Draft
from recsys.releases.manifest import FORMAT_VERSION, Manifest, Release
from recsys.releases.release_file import is_whole, writing
from recsys.releases.store import link_or_copy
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
    """None if there is none, or its files are damaged."""
    evidence: Evidence


def build_release(
    config: Config,
    folder: Path,
    pulled: Pulled,
    accept: bool,
    recorder: Recorder,
    progress: Progress | None,
) -> Release:
    settings, record, plan, live = config.settings, recorder.record, pulled.plan, pulled.live
    evidence, before = pulled.evidence, pulled.evidence.live
    manifest = Manifest(
        run_id=record.run_id,
        previous_run_id=before.run_id if before else None,
        settings=settings.model_dump(),
        fingerprints=plan.inputs.fingerprints,
        row_counts=plan.inputs.row_counts,
        stages=plan.bases,
        accuracy=before.accuracy if before else None,
        format_version=FORMAT_VERSION,
        tables=[asdict(table) for table in plan.tables.values()],
    )
    release = Release(folder, manifest)
    gate.hold_for(input_drift(settings.gate, manifest, evidence), record, accept)
    # Inputs that were accepted in spite of drift are the new measure.
    manifest.input_sizes = [evidence.size] if record.audits["drift"] else evidence.recent_sizes()

    with (
        open_engine(settings.compute) as engine,
        writing(release.results, settings.compute) as db,
        _keeping_artifacts(release, live) as keep,
    ):
        draft = Draft(db, record.run_id, pulled.snapshot, pulled.rules, plan.tables)
        if live:
            draft.follow("kept", live.results)
        if is_whole(config.published):
            draft.follow("published", config.published)
        decided = config.changed({"cfbis.input": plan.cfbis_input}).settings
        measured, accuracy = compute_stages(
            plan, decided, draft, engine, recorder, live.folder if live else None, keep, progress
        )
        if measured:
            record.accuracy = manifest.accuracy = accuracy

        with recorder.stage("gate") as stage:
            gate.check_invariants(draft, record)
            stage.note = gate.accuracy_caveat(manifest.accuracy) if measured else None
            if before:
                tables = [table.name for computed in plan.computed for table in computed.tables]
                drift = gate.result_drift(settings.gate, draft, tables, manifest, before)
                gate.hold_for(drift, record, accept)
            draft.finish(now())
    return release


@contextmanager
def _keeping_artifacts(release: Release, live: Release | None) -> Iterator[Keep]:
    """Saves artifacts while the run goes on. Those not made anew carry over from `live`."""
    saving: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(1) as saver:

        def keep(name: str, artifact: Artifact) -> None:
            if name not in saving:  # two stages of one run give the same predictor
                saving[name] = saver.submit(artifact.add_to, release, name)

        yield keep
    for saved in saving.values():
        saved.result()
    for name, path in live.artifact_files().items() if live else ():
        if name not in saving:
            link_or_copy(path, release.artifact_path(name))
            release.manifest.artifacts[name] = Artifact.load(path).description
