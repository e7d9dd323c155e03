"""Builds a draft release from a plan, and takes it through the gate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa

from recsys.config import Config
from recsys.data.batch import UserBatch
from recsys.data.inputs import catalogue_fingerprints
from recsys.models.component import Fitter
from recsys.pipeline import gate
from recsys.pipeline.accuracy_drift import accuracy_caveat, accuracy_drift, compare_settings
from recsys.pipeline.changed_users import CHECKSUMS, changed_inputs, keep_checksums
from recsys.pipeline.computing import Computation
from recsys.pipeline.computing import Progress as Progress
from recsys.pipeline.engines import open_engine
from recsys.pipeline.input_drift import input_drift
from recsys.pipeline.model_store import ModelSaver, carry_artifacts, saving_models
from recsys.pipeline.pulling import Work
from recsys.pipeline.recording import Recorder
from recsys.releases.artifacts import positions_of
from recsys.releases.draft import Draft
from recsys.releases.manifest import FORMAT_VERSION, REFRESHED, Manifest, Release
from recsys.releases.patching import patching
from recsys.releases.release_file import is_whole, stamp_of, writing
from recsys.warehouse.history import now

SORTED_PAST = 0.25
"""The tables are sorted again once refreshes have appended the lists of this share of the users."""


def build_release(
    config: Config, folder: Path, work: Work, recorder: Recorder, progress: Progress | None
) -> Release:
    plan, record, settings = work.plan, recorder.record, config.settings
    release, accept = Release(folder, _manifest(config, work, record.run_id)), plan.request.accept
    goes_on = accept or recorder.is_preview  # a preview that is held is kept, to be looked at
    manifest, before = release.manifest, work.evidence.live
    gate.hold_for(input_drift(settings.gate, manifest, work.evidence), record, goes_on)
    if not work.changes:  # inputs that were accepted in spite of drift are the new measure
        accepted = record.audits["drift"]
        manifest.input_sizes = [work.evidence.size] if accepted else work.evidence.recent_sizes()

    with (
        open_engine(settings.compute) as engine,
        saving_models(release, work.snapshot.ids) as saver,
        _drafting(config, release, work) as draft,
    ):
        decided = config.changed({"cfbis.input": plan.cfbis_input or "auto"}).settings
        users = _users_to_score(work, saver)
        Computation(work, decided, users, draft, saver, engine).take_steps(recorder, progress)
        measured = next((stage for stage in plan.computed if stage.measures_accuracy), None)
        record.accuracy = manifest.accuracy if measured else None
        with recorder.stage("gate") as stage:
            gate.check_invariants(draft, record)
            stage.note = accuracy_caveat(manifest.accuracy) if measured else None
            if before and plan.computed:
                tables = [table.name for computed in plan.computed for table in computed.tables]
                drift = list(gate.result_drift(settings.gate, draft, tables, manifest, before))
                if measured:
                    for saving in saver.pending:  # the comparison reads the new model back
                        saving.result()
                    fitter = Fitter(work.snapshot.data, decided, engine)
                    effect = compare_settings(fitter, measured, release, before, work.live)
                    drift += accuracy_drift(settings.gate, manifest, before, effect)
                gate.hold_for(drift, record, goes_on)
            draft.finish()
    if recorder.is_preview:
        manifest.preview = {"held": [] if accept else record.audits["drift"]}
    if work.checksums is not None:
        keep_checksums(release, work.checksums)
    if work.live:
        carry_artifacts(release, work.live, _still_needed(manifest, work.live))
    return release


def _manifest(config: Config, work: Work, run_id: int) -> Manifest:
    plan, before = work.plan, work.evidence.live
    live = work.live.manifest if work.live else None
    manifest = Manifest(
        run_id=run_id,
        previous_run_id=before.run_id if before else None,
        settings=config.settings.model_dump(),
        fingerprints=plan.inputs.fingerprints,
        row_counts=plan.inputs.row_counts,
        stages=plan.bases,
        accuracy=before.accuracy if before else None,
        format_version=FORMAT_VERSION,
        tables=[asdict(table) for table in plan.tables.values()],
        models={name: kept for name, kept in live.models.items() if name in plan.bases}
        if live
        else {},
    )
    if not (work.changes and work.live and live):
        return manifest
    stamp = stamp_of(work.live.results)
    published_at = (stamp.published_at if stamp else now()).isoformat()
    refresh = live.refresh or {"run_id": live.run_id, "published_at": published_at, "appended": 0}
    appended = refresh["appended"] + len(work.changes.rescored) + len(work.changes.gone)
    appended = 0 if appended > SORTED_PAST * work.snapshot.data.users else appended
    return replace(manifest, input_sizes=live.input_sizes, refresh=refresh | {"appended": appended})


@contextmanager
def _drafting(config: Config, release: Release, work: Work) -> Iterator[Draft]:
    """A run writes a new file. A refresh writes its users' rows into a copy of the live one."""
    live, changes, plan = work.live, work.changes, work.plan
    if changes and live:
        replaced = pa.concat_arrays([changes.rescored, changes.gone])
        catalogue = bool(catalogue_fingerprints() & changed_inputs(live, plan.inputs))
        with patching(config, live, release, replaced, catalogue) as db:
            yield Draft(db, release, work.snapshot, work.rules, plan.tables, catalogue)
        return
    with writing(release.results, config.settings.compute) as db:
        draft = Draft(db, release, work.snapshot, work.rules, plan.tables)
        if live:
            draft.follow("kept", live.results)
        if is_whole(config.published):
            draft.follow("published", config.published)
        yield draft


def _users_to_score(work: Work, saver: ModelSaver) -> UserBatch:
    """Their rows are saved too, so that `explain` and `predict` see what was scored."""
    everyone = UserBatch.of(work.snapshot.data, with_times=work.plan.reads_times)
    if not work.changes:
        saver.save_users(everyone, work.snapshot.ignored_times)
        return everyone
    saver.save_refreshed(
        everyone, positions_of(work.snapshot.user_ids, work.changes.since_run) >= 0
    )
    return everyone[work.users]


def _still_needed(manifest: Manifest, live: Release) -> set[str]:
    """The names of the live release's artifacts that a new one with this manifest reads."""
    if manifest.refresh or manifest.stages.keys() - manifest.models.keys():
        return set(live.artifact_files())  # an earlier format does not say which stage has which
    refreshed = [REFRESHED] if any(REFRESHED in basis for basis in manifest.stages.values()) else []
    return {CHECKSUMS, *refreshed, *(name for names in manifest.models.values() for name in names)}
