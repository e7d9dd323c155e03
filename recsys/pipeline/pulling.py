"""What the job does while it first holds the warehouse: it plans, and reads all that it needs."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from recsys.config import Config
from recsys.data.inputs import learned_from
from recsys.data.sparse import Array
from recsys.errors import RecsysError, RunNeededError
from recsys.experiments.planning import names_to_pull, with_experiments
from recsys.models.ratings import reads_listens
from recsys.pipeline.changed_users import Changes, changed_inputs
from recsys.pipeline.gate import hold_for
from recsys.pipeline.input_drift import Evidence
from recsys.pipeline.memory import check_memory
from recsys.pipeline.outcomes import LateOutcomes, record_outcomes
from recsys.pipeline.plan import Plan, Request, plan_refresh, plan_run
from recsys.releases import store
from recsys.releases.artifacts import positions_of
from recsys.releases.manifest import Release
from recsys.releases.publisher import Publisher
from recsys.releases.repair import discard_damaged
from recsys.warehouse.changed_users import user_checksums
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection
from recsys.warehouse.fingerprints import Inputs, measure_inputs, remember_inputs
from recsys.warehouse.forgotten import count_forgotten
from recsys.warehouse.history import RunRecord, StageRecord
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Snapshot, pull

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """All that the job read from the warehouse, and how things stood then."""

    plan: Plan
    snapshot: Snapshot
    """In a refresh, it has the activity of only the users who have changed since the run."""
    changes: Changes | None
    """Whom a refresh scores. A run scores everyone."""
    checksums: pa.Table | None
    """Of each user's rows. None if some users' lists are carried over from older rows."""
    rules: RuleRows
    evidence: Evidence
    outcomes: LateOutcomes
    live: Release | None
    """None if there is none, or its files are damaged."""
    live_id: int | None
    erasures: int

    @property
    def users(self) -> Array:
        """The positions of those who are scored."""
        if not self.changes:
            return np.arange(self.snapshot.data.users, dtype=np.int32)
        found = positions_of(self.changes.rescored, self.snapshot.user_ids)
        return np.sort(found[found >= 0])


def pull_work(
    config: Config, request: Request, publisher: Publisher, record: RunRecord, stage: StageRecord
) -> tuple[Plan, Work | None]:
    """The plan, and the work unless there is nothing to publish."""
    db, live_id = publisher.db, publisher.ledger.live_id()
    if request.kind == "run":
        discard_damaged(config)
    live, inputs = store.intact_release(config, live_id), measure_inputs(db)
    record.row_counts = inputs.row_counts
    stage.row_count = sum(inputs.row_counts[table] for table in learned_from())
    db.execute("CHECKPOINT")
    remember_inputs(config, inputs)
    if request.kind != "refresh":
        plan, snapshot = _plan_and_pull(config, request, db, inputs, live, live_id)
        if not snapshot or not plan.publishes:
            return plan, None
        rules, changes = RuleRows(db), None
        checksums = None if plan.carries_rows else user_checksums(db)
    else:
        if not live:
            raise RunNeededError("there is no whole live release to build on")
        plan = plan_refresh(request, config.settings, inputs, live.manifest)
        if not changed_inputs(live, inputs):
            return plan, None
        rules, checksums = RuleRows(db), user_checksums(db)
        changes = Changes.find(live, checksums, inputs, rules)
        snapshot = changes.pull(db, live, checksums, names_to_pull(config.settings))
        stage.row_count = snapshot.data.listens.nnz + snapshot.data.ratings.nnz
    snapshot, restarts = with_experiments(db, config.settings, snapshot)
    if any(each.measures_accuracy for each in plan.computed):
        hold_for(restarts, record, request.accept or request.kind == "preview")
    evidence = Evidence.gather(db, inputs)
    previewing = request.kind == "preview"
    outcomes = LateOutcomes() if previewing else record_outcomes(config, db, snapshot)
    state = live, live_id, count_forgotten(db)
    return plan, Work(plan, snapshot, changes, checksums, rules, evidence, outcomes, *state)


def plan_job(config: Config, request: Request) -> Plan:
    """What a run would do now."""
    with open_warehouse(config, read_only=True) as db:
        live_id = store.live_run_id(config)
        live = store.intact_release(config, live_id)
        return _plan_and_pull(config, request, db, measure_inputs(db), live, live_id)[0]


def _plan_and_pull(
    config: Config,
    request: Request,
    db: Connection,
    inputs: Inputs,
    live: Release | None,
    live_id: int | None,
) -> tuple[Plan, Snapshot | None]:
    """The snapshot is pulled only if there may be work. It decides what CFBIS reads."""
    settings, manifest = config.settings, live.manifest if live else None
    if not any(inputs.row_counts[table] for table in learned_from()) and not live_id:
        raise RecsysError("There is no data to learn from. Load some with `recsys import`.")
    if live_id and not live and request.only:
        log.warning("The live release is lost, so there is nothing to carry over: all stages run.")
        request = replace(request, only=())
    if manifest and manifest.settings["cfbis"]["input"] == settings.cfbis.input:
        plan = plan_run(request, settings, inputs, manifest.cfbis_input or "", manifest)
        if not plan.publishes:
            return plan, None
    check_memory(db, settings, inputs.row_counts, request)
    snapshot = pull(db, configured=names_to_pull(settings))
    so_far = manifest.cfbis_input if manifest else None
    cfbis_input = "listens" if reads_listens(snapshot.data, settings.cfbis, so_far) else "ratings"
    return plan_run(request, settings, inputs, cfbis_input, manifest), snapshot
