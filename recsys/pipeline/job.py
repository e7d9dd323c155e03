"""The batch job: pull, plan, build, audit, publish."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.models.ratings import reads_listens
from recsys.pipeline.attempts import Drafting, erase_returned, perform
from recsys.pipeline.building import Pulled, build_release
from recsys.pipeline.computing import Progress
from recsys.pipeline.input_drift import Evidence
from recsys.pipeline.memory import check_memory
from recsys.pipeline.outcomes import record_outcomes
from recsys.pipeline.plan import Plan, Request, make_plan
from recsys.pipeline.recording import OnEnd, Recorder
from recsys.pipeline.refresh.changes import keep_checksums
from recsys.releases import sinks, store
from recsys.releases.manifest import REFRESHED, Release
from recsys.releases.repair import discard_damaged
from recsys.warehouse.changed_users import user_checksums
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection
from recsys.warehouse.fingerprints import measure_inputs, remember_inputs
from recsys.warehouse.history import RunRecord
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Snapshot, pull

log = logging.getLogger(__name__)

LEARNED_FROM = ("listens", "plays", "ratings", "trust_edges")


def run_job(
    config: Config, request: Request, progress: Progress | None = None, on_end: OnEnd | None = None
) -> RunRecord:
    """Run the job, and return its record. A run that fails or is held raises, and is recorded."""
    attempt = partial(_attempt, config, request, progress)
    return perform(config, "run", attempt, request.fetch, on_end)


def plan_job(config: Config, request: Request) -> Plan:
    """What a run would do now."""
    with open_warehouse(config, read_only=True) as db:
        return _plan(config, request, db, store.live_run_id(config))[0]


def _attempt(
    config: Config, request: Request, progress: Progress | None, recorder: Recorder
) -> sinks.Failures:
    record = recorder.record
    with recorder.stage("pull") as stage, recorder.warehouse(retry=True) as publisher:
        discard_damaged(config)
        db = publisher.db
        plan, snapshot, live = _plan(config, request, db, publisher.ledger.live_id())
        record.row_counts = plan.inputs.row_counts
        stage.row_count = sum(record.row_counts[table] for table in LEARNED_FROM)
        db.execute("CHECKPOINT")
        remember_inputs(config, plan.inputs)
        pulled = None
        if snapshot:
            erase_returned(publisher, snapshot)
        if snapshot and plan.publishes:
            pulled = Pulled(plan, snapshot, RuleRows(db), live, Evidence.gather(db, plan.inputs))
            outcomes = record_outcomes(config, db, snapshot)
            # Lists that are carried over are still those of the earlier rows.
            carried = {s.stage.name: s.basis for s in plan.steps if s.action == "carry"}
            checksums = None if any(carried.values()) else user_checksums(db)
            drafting = Drafting.begin(recorder, publisher)
    if not pulled:
        recorder.unchanged(plan)
        return publisher.failures

    def build() -> Release:
        draft = build_release(config, drafting.folder, pulled, request.accept, recorder, progress)
        if "recommendations" not in carried:
            draft.drop_artifact(REFRESHED)
        if checksums is not None:
            keep_checksums(draft, checksums)
        return draft

    # Unless the list models were carried over, they hold every user's pairs themselves.
    unheld = np.arange(pulled.snapshot.data.users if "recommendations" in carried else 0)
    return drafting.publish(build, pulled.evidence.sample, partial(outcomes.publishing, unheld))


def _plan(
    config: Config, request: Request, db: Connection, live_id: int | None
) -> tuple[Plan, Snapshot | None, Release | None]:
    """The snapshot is pulled only if there may be work. A damaged release is not built on."""
    settings, inputs = config.settings, measure_inputs(db)
    live = store.intact_release(config, live_id)
    manifest = live.manifest if live else None
    if not any(inputs.row_counts[table] for table in LEARNED_FROM) and not live_id:
        raise RecsysError("There is no data to learn from. Load some with `recsys import`.")
    if live_id and not live and request.only:
        log.warning("The live release is lost, so there is nothing to carry over: all stages run.")
        request = replace(request, only=())
    if manifest and manifest.settings["cfbis"]["input"] == settings.cfbis.input:
        plan = make_plan(request, settings, inputs, manifest.cfbis_input or "", manifest)
        if not plan.publishes:
            return plan, None, live
    check_memory(db, settings, inputs.row_counts, request)
    snapshot = pull(db)
    so_far = manifest.cfbis_input if manifest else None
    cfbis_input = "listens" if reads_listens(snapshot.data, settings.cfbis, so_far) else "ratings"
    return make_plan(request, settings, inputs, cfbis_input, manifest), snapshot, live
