"""The batch job: pull, plan, build, audit, promote."""

import logging

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.models.ratings import reads_listens
from recsys.pipeline.building import Pulled, build_release
from recsys.pipeline.computing import Progress
from recsys.pipeline.memory import check_memory
from recsys.pipeline.plan import Plan, Request, make_plan
from recsys.pipeline.recording import Recorder, recording
from recsys.pipeline.recovery import mark, settle, sole_run
from recsys.pipeline.stages import ACTIVITY
from recsys.releases import store
from recsys.releases.exports import export_tables
from recsys.releases.publishing import promote
from recsys.releases.store import Release
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection
from recsys.warehouse.fingerprints import measure_inputs, remember_inputs
from recsys.warehouse.forgotten import count_forgotten
from recsys.warehouse.history import RunRecord
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Snapshot, pull

log = logging.getLogger(__name__)


class _StartAgain(Exception):
    """What the run read has been erased or rolled back since."""


def run_job(config: Config, request: Request, progress: Progress | None = None) -> RunRecord:
    """Run the job, and return its record. A run that fails or is held raises, and is recorded."""
    with sole_run(config), recording(config) as recorder:
        while recorder.record.status == "running":
            try:
                _attempt(config, request, recorder, progress)
            except _StartAgain as reason:
                log.warning("%s; starting again.", reason)
        if recorder.record.status == "published" and config.settings.export.after_run:
            with recorder.stage("export"), recorder.warehouse():
                export_tables(config)
    record = recorder.record
    if record.status == "published":
        log.info("Published release %d as %s.", record.run_id, config.published)
    else:
        log.info("Nothing has changed, so nothing was published. --force recomputes.")
    return record


def plan_job(config: Config, request: Request) -> Plan:
    """What a run would do now."""
    with open_warehouse(config, read_only=True) as db:
        return _plan(config, request, db, store.live_release(config))[0]


def _attempt(
    config: Config, request: Request, recorder: Recorder, progress: Progress | None
) -> None:
    record = recorder.record
    with recorder.stage("pull") as stage, recorder.warehouse() as db:
        live, forgotten, rules = store.live_release(config), count_forgotten(db), RuleRows(db)
        live_id = store.live_run_id(config)
        plan, snapshot = _plan(config, request, db, live)
        record.row_counts = plan.inputs.row_counts
        db.execute("CHECKPOINT")
        remember_inputs(config, plan.inputs)
        stage.row_count = sum(plan.inputs.row_counts[table] for table in (*ACTIVITY, "trust_edges"))
        if snapshot and snapshot.forgotten:
            mark(config, erasure=True)
            raise _StartAgain("Forgotten users have been inserted again, and will be erased")
    if not snapshot or not plan.publishes:
        recorder.unchanged(plan)
        return

    with store.drafting(config, record.run_id) as folder:
        draft = build_release(
            config, folder, Pulled(plan, snapshot, rules, live), request.accept, recorder, progress
        )
        with recorder.stage("publish"), recorder.warehouse() as db:
            if count_forgotten(db) != forgotten:
                raise _StartAgain("A user was forgotten during the run")
            if store.live_run_id(config) != live_id:
                raise _StartAgain("The live release was rolled back during the run")
            _publish(config, db, draft, record)
    record.end("published")


def _plan(
    config: Config, request: Request, db: Connection, live: Release | None
) -> tuple[Plan, Snapshot | None]:
    """The snapshot is pulled only if there may be work."""
    settings, inputs = config.settings, measure_inputs(db)
    manifest = live.manifest if live else None
    if not any(inputs.row_counts[table] for table in (*ACTIVITY, "trust_edges")) and not live:
        raise RecsysError("There is no data to learn from. Load some with `recsys import`.")
    if manifest and manifest.settings["cfbis"]["input"] == settings.cfbis.input:
        plan = make_plan(request, settings, inputs, manifest.cfbis_input or "", manifest)
        if not plan.publishes:
            return plan, None
    check_memory(settings, inputs.row_counts, request)
    snapshot = pull(db)
    cfbis_input = "listens" if reads_listens(snapshot.data, settings.cfbis) else "ratings"
    return make_plan(request, settings, inputs, cfbis_input, manifest), snapshot


def _publish(config: Config, db: Connection, draft: Release, record: RunRecord) -> None:
    mark(config)
    release = store.keep_draft(config, draft)
    promote(config, db, release)
    settle(config, db, record.run_id, promote=False)
    store.prune(config, release)
