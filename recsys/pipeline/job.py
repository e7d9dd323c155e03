"""The batch job, from the warehouse to a live release.

A *run* fits each stage whose inputs have changed, and scores every user. A *refresh* is the same
job with the models that the last run kept, for the users who have changed since. Either one:

1. fetches new rows from the sources into the warehouse;
2. holds the warehouse just long enough to plan the work, and to pull one snapshot as matrices;
3. builds a draft release in a private folder, stage by stage, and takes it through the gate;
4. holds the warehouse again to publish: it stages the draft, commits it, and updates the sinks.

A *preview* is a run that stops once its draft is staged.

Readers keep the last good release whatever fails. If a user is erased or another release goes live
between steps 2 and 4, the draft is thrown away and the job starts again from step 2.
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
    """What the job read has been erased, or the live release replaced, since."""


def run_job(
    config: Config, request: Request, progress: Progress | None = None, on_end: OnEnd | None = None
) -> RunRecord:
    """Do a run, a refresh or a preview, and return its record. One that fails or is held raises."""
    with taking_turn(config, request.kind), recording(config, request.kind, on_end) as recorder:
        receipt = sinks.receipt_of(config, sinks.PUBLISHED)
        try:
            if request.fetch and config.settings.sources:
                _fetch(config, request, recorder)
            failures = _attempt_until_done(config, request, recorder, progress)
        except RecsysError:
            _pass_on_rules(config, recorder, receipt)
            raise
        _announce(config, request, recorder.record)
        if recorder.is_preview:
            _pass_on_rules(config, recorder, receipt)
        elif failures or sinks.remote_sinks(config):
            with recorder.stage("sinks"):
                finish(config, failures, "The release is live", force=True)
    return recorder.record


def _pass_on_rules(config: Config, recorder: Recorder, at_start: sinks.Receipt) -> None:
    """Update the remote sinks, since a block or an erasure must not wait for a new release."""
    if not recorder.is_preview or sinks.receipt_of(config, sinks.PUBLISHED) != at_start:
        with suppress(SinkError):
            finish(config, {}, "")


def _fetch(config: Config, request: Request, recorder: Recorder) -> None:
    from recsys.sources.fetching import fetch_sources

    with recorder.stage("fetch") as stage:
        fetched = fetch_sources(config, accept=request.accept)
        stage.row_count = sum(each.added + each.changed for each in fetched.values())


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
        last_step = "keep" if recorder.is_preview else "publish"
        with recorder.stage(last_step), recorder.warehouse() as publisher:
            _publish(publisher, draft, work)
    except Exception:
        if not folder.exists() and recorder.record.run_id not in store.kept_ids(config):
            # An erasure removes every draft, which makes the work on it fail in any of many ways.
            raise StartAgain("A user was forgotten during the run") from None
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    recorder.record.end("previewed" if recorder.is_preview else "published")
    return unfinished | publisher.failures


def _publish(publisher: Publisher, draft: Release, work: Work) -> None:
    if not draft.folder.exists() or count_forgotten(publisher.db) != work.erasures:
        raise StartAgain("A user was forgotten during the run")
    if publisher.ledger.live_id() != work.live_id:
        raise StartAgain("A release was rolled back or promoted during the run")
    release = publisher.stage(draft, work.evidence.sample)
    if release.manifest.preview:
        publisher.prune(previews_only=True)
        return
    publisher.commit(release.run_id)
    work.outcomes.add_to(publisher.db)
    publisher.prune()
    publisher.update_sinks()


def _announce(config: Config, request: Request, record: RunRecord) -> None:
    if record.status == "published":
        log.info("Published release %d as %s.", record.run_id, config.published)
    elif record.status == "previewed":
        log.info(
            "Kept preview %d, and published nothing. Next: `recsys diff`, then `recsys promote`.",
            record.run_id,
        )
        if (drift := record.audits["drift"]) and not request.accept:
            log.warning("It is held, and needs `recsys promote --accept`: %s.", "; ".join(drift))
    else:
        hint = " --force recomputes." if record.kind == "run" else ""
        log.info("Nothing has changed, so nothing was published.%s", hint)
