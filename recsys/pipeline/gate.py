"""Judges a release before it is published: invariants, which nothing overrides, and drift."""

import logging
import math
from collections.abc import Iterable, Iterator
from typing import Any

from recsys.config.operations import Gate
from recsys.errors import HeldError, RecsysError
from recsys.pipeline.input_drift import fell
from recsys.releases.draft import Draft
from recsys.releases.manifest import Manifest
from recsys.releases.reference_tables import REFERENCE_TABLES
from recsys.releases.tables import PAPER_TABLES
from recsys.serving.selection import JUDGED_FROM
from recsys.warehouse.history import RunRecord

log = logging.getLogger(__name__)

NOISE_ERRORS = 3
"""A difference of more standard errors than this is not noise."""


def check_invariants(draft: Draft, record: RunRecord) -> None:
    names = *draft.tables, *REFERENCE_TABLES
    found = {name: draft.faults(name) for name in names if draft.count(name)}
    record.audits["invariants"] = found
    faults = [
        f"{table} fails {audit} with {count:,} bad rows"
        for table, audits in found.items()
        for audit, count in audits.items()
        if count
    ]
    if faults:
        raise RecsysError(
            f"The release breaks an invariant and was not published: {'; '.join(faults)}. "
            "This is a fault in recsys; please report it."
        )


def hold_for(reasons: Iterable[str], record: RunRecord, accept: bool) -> None:
    found = list(reasons)
    record.audits.setdefault("drift", []).extend(found)
    if found and not accept:
        raise HeldError(
            f"The run is held, and the live release stays: {'; '.join(found)}. "
            "If that is as intended, publish with `recsys run --accept`."
        )


def result_drift(
    gate: Gate, draft: Draft, tables: Iterable[str], new: Manifest, live: Manifest
) -> Iterator[str]:
    mend = "check its inputs and settings"
    for name in tables:
        if draft.tables[name].volatile or name not in draft.attached.get("published", ()):
            continue
        if name not in PAPER_TABLES and _min_listeners(new) > _min_listeners(live):
            continue  # what stricter privacy removes must not stay live
        if draft.count(name, "published") and not draft.count(name):
            yield f"{name} had rows and is now empty ({mend})"
            continue
        # After a change of settings only the ranks that both have count: a new length is no loss.
        catalogs = "published", "results"
        same = new.settings == live.settings
        depth = 0 if same else min(draft.depth(name, catalog) for catalog in catalogs)
        before, after = (draft.coverage(name, catalog, depth) for catalog in catalogs)
        for what, was, now in zip(("lists", "different entries"), before, after, strict=True):
            if fell(was, now, gate.max_coverage_drop):
                yield f"the coverage of {name} fell from {was:,} to {now:,} {what} ({mend})"
    if new.accuracy and live.accuracy and _protocol(new.accuracy) == _protocol(live.accuracy):
        was, now = live.accuracy["served_ndcg"], new.accuracy["served_ndcg"]
        noise = math.hypot(live.accuracy["standard_error"], new.accuracy["standard_error"])
        if fell(was, now, gate.max_accuracy_drop) and was - now > NOISE_ERRORS * noise:
            yield f"hold-out NDCG fell from {was:.3f} to {now:.3f} (check the latest imports)"


def accuracy_caveat(accuracy: dict[str, Any] | None) -> str | None:
    """Says so, in the log too, if the hold-out is too small for a fall in accuracy to show."""
    if accuracy and accuracy["users"] >= JUDGED_FROM:
        return None
    caveat = f"too few users to judge accuracy: {accuracy['users'] if accuracy else 0} held out"
    log.warning("There are %s.", caveat)
    return caveat


def _min_listeners(manifest: Manifest) -> int:
    return int(manifest.stages.get("recommendations", {}).get("privacy.min_listeners", 1))


def _protocol(accuracy: dict[str, Any]) -> str:
    return str(accuracy.get("protocol", "random"))
