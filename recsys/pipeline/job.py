"""The batch job: pull, plan, build, audit, publish."""

import logging
import shutil
from contextlib import suppress
from dataclasses import replace

from recsys.config import Config
from recsys.errors import RecsysError, SinkError
from recsys.models.ratings import reads_listens
from recsys.pipeline.building import Pulled, build_release
from recsys.pipeline.computing import Progress
from recsys.pipeline.input_drift import Evidence
from recsys.pipeline.memory import check_memory
from recsys.pipeline.outcomes import record_outcomes
from recsys.pipeline.plan import Plan, Request, make_plan
from recsys.pipeline.recording import OnEnd, Recorder, recording
from recsys.releases import sinks, store
from recsys.releases.manifest import Release
from recsys.releases.publisher import Publisher, finish
from recsys.releases.repair import discard_damaged, sole_run
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection
from recsys.warehouse.fingerprints import measure_inputs, remember_inputs
from recsys.warehouse.forgotten import count_forgotten
from recsys.warehouse.history import RunRecord
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Snapshot, pull

log = logging.getLogger(__name__)

LEARNED_FROM = ("listens", "plays", "ratings", "trust_edges")
MOST_ATTEMPTS = 20


class _StartAgain(Exception):
    """What the run read has been erased or rolled back since."""


def run_job(
    config: Config, request: Request, progress: Progress | None = None, on_end: OnEnd | None = None
) -> RunRecord:
    """Run the job, and return its record. A run that fails or is held raises, and is recorded."""
    with sole_run(config), recording(config, on_end) as recorder:
        record = recorder.record
        try:
            if request.fetch and config.settings.sources:
                _fetch(config, recorder)
            failures = _run_to_an_end(config, request, recorder, progress)
        except RecsysError:
            with suppress(SinkError):  # a block or an erasure must not wait for a good run
                finish(config, {}, "")
            raise
        if record.status == "published":
            log.info("Published release %d as %s.", record.run_id, config.published)
        else:
            log.info("Nothing has changed, so nothing was published. --force recomputes.")
        if failures or sinks.remote_sinks(config):
            with recorder.stage("sinks"):
                finish(config, failures, "The release is live", force=True)
    return record


def plan_job(config: Config, request: Request) -> Plan:
    """What a run would do now."""
    with open_warehouse(config, read_only=True) as db:
        return _plan(config, request, db, store.live_run_id(config))[0]


def _fetch(config: Config, recorder: Recorder) -> None:
    from recsys.sources.fetching import fetch_sources

    with recorder.stage("fetch") as stage:
        stage.row_count = sum(s.added + s.changed for s in fetch_sources(config).values())


def _run_to_an_end(
    config: Config, request: Request, recorder: Recorder, progress: Progress | None
) -> sinks.Failures:
    for _ in range(MOST_ATTEMPTS):
        try:
            return _attempt(config, request, recorder, progress)
        except _StartAgain as reason:
            log.warning("%s; starting again.", reason)
    raise RecsysError(
        f"The run had to start again {MOST_ATTEMPTS} times. Run it when all is quiet."
    )


def _attempt(
    config: Config, request: Request, recorder: Recorder, progress: Progress | None
) -> sinks.Failures:
    """Returns the local sinks that failed."""
    record = recorder.record
    with recorder.stage("pull") as stage, recorder.warehouse(retry=True) as publisher:
        discard_damaged(config)
        db, live_id, failures = publisher.db, publisher.ledger.live_id(), publisher.failures
        plan, snapshot, live = _plan(config, request, db, live_id)
        record.row_counts = plan.inputs.row_counts
        stage.row_count = sum(record.row_counts[table] for table in LEARNED_FROM)
        db.execute("CHECKPOINT")
        remember_inputs(config, plan.inputs)
        if snapshot and snapshot.forgotten and sinks.ERASURE not in failures:
            publisher.settle(erase=True)
            raise _StartAgain("Forgotten users had been inserted again, and are erased")
        pulled, forgotten = None, count_forgotten(db)
        if snapshot and plan.publishes:
            pulled = Pulled(plan, snapshot, RuleRows(db), live, Evidence.gather(db, plan.inputs))
            outcomes = record_outcomes(config, db, snapshot)
            folder = store.new_draft(config, record.run_id)
    if not pulled:
        recorder.unchanged(plan)
        return failures

    try:
        draft = build_release(config, folder, pulled, request.accept, recorder, progress)
        with recorder.stage("publish"), recorder.warehouse() as publisher:
            _check_still_valid(publisher, draft, live_id, forgotten)
            with outcomes.publishing(publisher, draft):
                publisher.publish(draft, pulled.evidence.sample)
    except Exception as error:
        taken = not folder.exists() and record.run_id not in store.kept_ids(config)
        if taken and not isinstance(error, _StartAgain):
            raise _StartAgain("A user was forgotten during the run") from None
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    record.end("published")
    unerased = {name: error for name, error in failures.items() if name == sinks.ERASURE}
    return unerased | publisher.failures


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
    check_memory(settings, inputs.row_counts, request)
    snapshot = pull(db)
    so_far = manifest.cfbis_input if manifest else None
    cfbis_input = "listens" if reads_listens(snapshot.data, settings.cfbis, so_far) else "ratings"
    return make_plan(request, settings, inputs, cfbis_input, manifest), snapshot, live


def _check_still_valid(
    publisher: Publisher, draft: Release, live_id: int | None, forgotten: int
) -> None:
    if not draft.folder.exists() or count_forgotten(publisher.db) != forgotten:
        raise _StartAgain("A user was forgotten during the run")
    if publisher.ledger.live_id() != live_id:
        raise _StartAgain("The live release was rolled back during the run")
