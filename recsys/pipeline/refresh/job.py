"""A refresh: find who has changed, pull their rows, rescore them, audit, publish."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from recsys.config import Config
from recsys.data.sparse import Array, Matrix, from_pairs, symmetric
from recsys.errors import RunNeededError
from recsys.pipeline import gate
from recsys.pipeline.artifacts import load_lists
from recsys.pipeline.attempts import Drafting, erase_returned, perform
from recsys.pipeline.computing import Progress
from recsys.pipeline.engines import open_engine
from recsys.pipeline.input_drift import Evidence, input_drift
from recsys.pipeline.outcomes import SEEN, record_outcomes
from recsys.pipeline.plan import Plan
from recsys.pipeline.recording import OnEnd, Recorder
from recsys.pipeline.refresh.changes import Changes, changed_inputs, keep_checksums, plan_refresh
from recsys.pipeline.refresh.people import People
from recsys.pipeline.refresh.rescoring import LIST_STAGES, Rescoring
from recsys.ranking.home_page import HomePages
from recsys.releases import sinks, store
from recsys.releases.artifacts import Artifact, positions_of
from recsys.releases.audits import clear_blocked_details
from recsys.releases.draft import Draft
from recsys.releases.manifest import REFRESHED, Manifest, Release
from recsys.releases.patching import Patch
from recsys.releases.reference_tables import REFERENCE_TABLES
from recsys.releases.release_file import Stamp, stamp_of
from recsys.warehouse.changed_users import pull_users, user_checksums
from recsys.warehouse.database import Connection, connect, limit_resources
from recsys.warehouse.fingerprints import measure_inputs, remember_inputs
from recsys.warehouse.history import RunRecord, now
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Snapshot

SORTED_PAST = 0.25
"""The tables are sorted again once lists have been appended for this share of the users."""
CATALOGUE_INPUTS = {
    "artists",
    "artist_names",
    "artist_tags",
    "artist_debuts",
    "group_blocks",
    "withheld",
}
"""What the reference tables of a release are made from."""


@dataclass(frozen=True)
class Pulled:
    """All that a refresh read while it held the warehouse."""

    plan: Plan
    live: Release
    lists: Artifact
    fitted: HomePages
    checksums: pa.Table
    changes: Changes
    snapshot: Snapshot
    rules: RuleRows
    evidence: Evidence

    @cached_property
    def users(self) -> Array:
        """The positions of those who are rescored."""
        found = positions_of(self.changes.rescored, self.snapshot.user_ids)
        return np.sort(found[found >= 0])


def refresh_job(
    config: Config, fetch: bool, progress: Progress | None = None, on_end: OnEnd | None = None
) -> RunRecord:
    """Returns the record. A refresh that fails, is held or cannot do the work raises."""
    return perform(config, "refresh", partial(_attempt, config, progress), fetch, on_end)


def _attempt(config: Config, progress: Progress | None, recorder: Recorder) -> sinks.Failures:
    record = recorder.record
    with recorder.stage("pull") as stage, recorder.warehouse(retry=True) as publisher:
        db, live = publisher.db, store.intact_release(config, publisher.ledger.live_id())
        if not live:
            raise RunNeededError("there is no whole live release to build on")
        plan = plan_refresh(config.settings, measure_inputs(db), live)
        record.row_counts = plan.inputs.row_counts
        db.execute("CHECKPOINT")
        remember_inputs(config, plan.inputs)
        pulled = _pull(db, plan, live)
        if pulled:
            erase_returned(publisher, pulled.snapshot)
            stage.row_count = pulled.snapshot.data.listens.nnz + pulled.snapshot.data.ratings.nnz
            outcomes = record_outcomes(config, db, pulled.snapshot)
            drafting = Drafting.begin(recorder, publisher)
    if not pulled:
        record.end("unchanged")
        return publisher.failures
    build = partial(_build, config, drafting.folder, pulled, recorder, progress)
    around = partial(outcomes.publishing, pulled.users)
    return drafting.publish(build, pulled.evidence.sample, around)


def _pull(db: Connection, plan: Plan, live: Release) -> Pulled | None:
    """None if nothing has changed."""
    new_inputs = changed_inputs(live, plan.inputs)
    if not new_inputs:
        return None
    lists = Artifact.load(live.artifact_path("lists"))
    with ThreadPoolExecutor(1) as aside:
        loading = aside.submit(load_lists, lists)
        rules, checksums = RuleRows(db), user_checksums(db)
        changes = Changes.find(live, checksums, plan.inputs, rules)
        evidence = Evidence.gather(db, plan.inputs)
    fitted, everyone = loading.result(), checksums["user_id"]
    others = filter(None, (Artifact.of(live, name) for name in ("predictor", SEEN)))
    further = [each.artist_ids for each in others if not each.artist_ids.equals(lists.artist_ids)]
    artists = pa.concat_arrays([lists.artist_ids, *further])
    snapshot = pull_users(db, changes.rescored, everyone, artists, fitted.now)
    return Pulled(plan, live, lists, fitted, checksums, changes, snapshot, rules, evidence)


def _build(
    config: Config, folder: Path, pulled: Pulled, recorder: Recorder, progress: Progress | None
) -> Release:
    settings, record, live, users = config.settings, recorder.record, pulled.live, pulled.users
    release = Release(folder, _manifest(config, pulled, record.run_id))
    manifest = release.manifest
    gate.hold_for(input_drift(settings.gate, manifest, pulled.evidence), record, accept=False)

    with open_engine(settings.compute) as engine, connect() as db, ThreadPoolExecutor(1) as aside:
        copying = aside.submit(shutil.copyfile, live.results, release.results)
        limit_resources(db, settings.compute)
        db.execute("ATTACH ':memory:' AS results; USE results")
        engine.on_progress = partial(progress, "refresh") if progress else engine.on_progress
        with recorder.stage("refresh") as stage:
            catalogue = bool(CATALOGUE_INPUTS & changed_inputs(live, pulled.plan.inputs))
            kind = Draft if catalogue else _ListsOnly
            draft = kind(db, record.run_id, pulled.snapshot, pulled.rules, pulled.plan.tables)
            draft.follow("kept", live.results)
            people = People.of(
                pulled.snapshot,
                users,
                pulled.lists,
                pulled.fitted,
                _inferred(draft, pulled.lists),
                settings,
            )
            predictor = Artifact.of(live, "predictor")
            rescoring = Rescoring(
                draft, users, pulled.lists, pulled.fitted, predictor, settings, engine
            )
            changed = rescoring.write(people, manifest.stages) if len(users) else set()
            if len(pulled.changes.gone):
                changed |= {*LIST_STAGES, "friends"}
            for name in changed & set(manifest.stages):
                manifest.stages[name] = manifest.stages[name] | {REFRESHED: True}
            stage.status, stage.row_count = "computed", sum(map(draft.count, draft.tables))
            stage.note = f"{len(users):,} of {pulled.snapshot.data.users:,} users"
        with recorder.stage("gate"):
            gate.check_invariants(draft, record)
            patch = _patch(draft, pa.concat_arrays([people.ids, pulled.changes.gone]), catalogue)

    with recorder.stage("write"):
        copying.result()
        _keep_artifacts(release, pulled, people)
        sort = not (manifest.refresh or {})["appended"] and len(patch.user_ids) > 0
        patch.apply(config, release.results, Stamp(record.run_id, now()), sort)
    return release


def _inferred(draft: Draft, lists: Artifact) -> Matrix:
    edges = draft.db.sql("FROM kept.inferred_trust_edges").to_arrow_table()
    left, right = (positions_of(edges[end], lists.user_ids) for end in ("user_id", "friend_id"))
    known = (left >= 0) & (right >= 0)
    return symmetric(from_pairs(left[known], right[known], (len(lists.user_ids),) * 2))


def _manifest(config: Config, pulled: Pulled, run_id: int) -> Manifest:
    """The stages keep the inputs that their models were fitted on, so a run sees what is new."""
    live, inputs, changes = pulled.live.manifest, pulled.plan.inputs, pulled.changes
    stamp = stamp_of(pulled.live.results)
    published_at = stamp.published_at if stamp else now()
    refresh = live.refresh or {
        "run_id": live.run_id,
        "published_at": published_at.isoformat(),
        "appended": 0,
    }
    appended = refresh["appended"] + len(changes.rescored) + len(changes.gone)
    return replace(
        live,
        run_id=run_id,
        previous_run_id=live.run_id,
        settings=config.settings.model_dump(),
        fingerprints=inputs.fingerprints,
        row_counts=inputs.row_counts,
        stages=dict(live.stages),
        artifacts=dict(live.artifacts),
        refresh=refresh
        | {"appended": 0 if appended > SORTED_PAST * len(pulled.checksums) else appended},
    )


class _ListsOnly(Draft):
    """A draft whose reference tables stay empty, since those of the live release still hold."""

    def _write_reference_tables(self, rules: RuleRows) -> None:
        for name, table in REFERENCE_TABLES.items():
            self.db.execute(f"CREATE TABLE {name} ({table.definition})")


def _patch(draft: Draft, user_ids: pa.Array, catalogue: bool) -> Patch:
    db, tables = draft.db, [table for table in draft.tables.values() if table.owner == "user_id"]
    for table in tables:
        clear_blocked_details(db, table)
    return Patch(
        user_ids,
        {table.name: db.table(table.name).to_arrow_table() for table in tables},
        {name: db.table(name).to_arrow_table() for name in REFERENCE_TABLES if catalogue},
    )


def _keep_artifacts(release: Release, pulled: Pulled, people: People) -> None:
    for name, path in pulled.live.artifact_files().items():
        store.link_or_copy(path, release.artifact_path(name))
    keep_checksums(release, pulled.checksums)
    gone = pulled.changes.gone
    if kept := Artifact.of(pulled.live, REFRESHED):
        earlier = People.load(kept)
        people = people.after(earlier)
        gone = pa.concat_arrays(
            [kept.user_ids[len(earlier.ids) + len(pulled.lists.user_ids) :], gone]
        )
    people.artifact(pulled.lists, gone).add_to(release, REFRESHED)
