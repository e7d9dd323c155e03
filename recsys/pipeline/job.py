"""The batch job, from the warehouse to a live release.

A *run* fits each stage whose inputs have changed, and scores every user. A *refresh* is the same
job with the models that the last run kept, for the users who have changed since. Either one:

1. fetches new rows from the sources into the warehouse;
2. holds the warehouse just long enough to plan the work, and to pull one snapshot as matrices;
3. builds a draft release in a private folder, stage by stage, and takes it through the gate;
4. holds the warehouse again to publish: it stages the draft, commits it, and updates the sinks.

Readers keep the last good release whatever fails. If a user is erased or the live release is rolled
back between steps 2 and 4, the draft is thrown away and the job starts again from step 2.
"""

import logging
import shutil
from contextlib import suppress

from recsys.config import Config
from recsys.errors import RecsysError, SinkError
from recsys.pipeline.building import Progress, build_release
from recsys.pipeline.plan import Request
from recsys.pipeline.pulling import Work, pull_work
from recsys.pipeline.recording import OnEnd, Recorder, recording
from recsys.releases import sinks, store
from recsys.releases.manifest import Release
from recsys.releases.publisher import Publisher, finish
from recsys.releases.repair import taking_turn
from recsys.warehouse.forgotten import count_forgotten
from recsys.warehouse.history import RunRecord

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 20


class StartAgain(Exception):
    """What the job read has been erased or rolled back since."""


def run_job(
    config: Config, request: Request, progress: Progress | None = None, on_end: OnEnd | None = None
) -> RunRecord:
    """Do a run or a refresh, and return its record. One that fails or is held raises."""
    with taking_turn(config, request.kind), recording(config, request.kind, on_end) as recorder:
        try:
            if request.fetch and config.settings.sources:
                _fetch(config, request, recorder)
            failures = _attempt_until_done(config, request, recorder, progress)
        except RecsysError:
            with suppress(SinkError):  # a block or an erasure must not wait for a good run
                finish(config, {}, "")
            raise
        _announce(config, recorder.record)
        if failures or sinks.remote_sinks(config):
            with recorder.stage("sinks"):
                finish(config, failures, "The release is live", force=True)
    return recorder.record


def _fetch(config: Config, request: Request, recorder: Recorder) -> None:
    from recsys.sources.fetching import fetch_sources

    with recorder.stage("fetch") as stage:
        stage.row_count = sum(each.added + each.changed for each in fetch_sources(config).values())


def _attempt_until_done(
    config: Config, request: Request, recorder: Recorder, progress: Progress | None
) -> sinks.Failures:
    for _ in range(MOST_ATTEMPTS):
        try:
            return _attempt(config, request, recorder, progress)
        except StartAgain as reason:
            log.warning("%s; starting again.", reason)
    raise RecsysError(
        f"The run had to start again {MOST_ATTEMPTS} times. Run it when all is quiet."
    )


def _attempt(
    config: Config, request: Request, recorder: Recorder, progress: Progress | None
) -> sinks.Failures:
    """Steps 2 to 4. Returns the local sinks that could not be updated."""
    with recorder.stage("pull") as stage, recorder.warehouse(retry=True) as publisher:
        plan, work = pull_work(config, request, publisher, recorder.record, stage)
        if work and work.snapshot.forgotten and sinks.ERASURE not in publisher.failures:
            publisher.update_sinks(erase=True)
            raise StartAgain("Forgotten users had been inserted again, and are erased")
        folder = store.new_draft(config, recorder.record.run_id) if work else None
    if not work or not folder:
        recorder.unchanged(plan)
        return publisher.failures
    unfinished = {
        name: error for name, error in publisher.failures.items() if name == sinks.ERASURE
    }

    try:
        draft = build_release(config, folder, work, recorder, progress)
        with recorder.stage("publish"), recorder.warehouse() as publisher:
            _publish(publisher, draft, work)
    except Exception:
        if not folder.exists() and recorder.record.run_id not in store.kept_ids(config):
            # An erasure removes every draft, which makes the work on it fail in any of many ways.
            raise StartAgain("A user was forgotten during the run") from None
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    recorder.record.end("published")
    return unfinished | publisher.failures


def _publish(publisher: Publisher, draft: Release, work: Work) -> None:
    if not draft.folder.exists() or count_forgotten(publisher.db) != work.erasures:
        raise StartAgain("A user was forgotten during the run")
    if publisher.ledger.live_id() != work.live_id:
        raise StartAgain("The live release was rolled back during the run")
    release = publisher.stage(draft, work.evidence.sample)
    publisher.commit(release.run_id)
    work.outcomes.add_to(publisher.db)
    publisher.prune(release)
    publisher.update_sinks()


def _announce(config: Config, record: RunRecord) -> None:
    if record.status == "published":
        log.info("Published release %d as %s.", record.run_id, config.published)
    else:
        hint = " --force recomputes." if record.kind == "run" else ""
        log.info("Nothing has changed, so nothing was published.%s", hint)
