"""Judges a release before it is published: invariants, which nothing overrides, and drift."""

from collections.abc import Iterable, Iterator

from recsys.config.operations import Gate
from recsys.errors import HeldError, RecsysError
from recsys.pipeline.accuracy_drift import is_more_private
from recsys.pipeline.input_drift import fell
from recsys.releases.draft import Draft
from recsys.releases.manifest import Manifest
from recsys.releases.reference_tables import REFERENCE_TABLES
from recsys.releases.tables import PAPER_TABLES
from recsys.warehouse.history import RunRecord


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
    remedy = "check its inputs and settings"
    for name in tables:
        if draft.tables[name].volatile or name not in draft.attached.get("published", ()):
            continue
        if name not in PAPER_TABLES and is_more_private(new, live):
            continue  # what stricter privacy removes must not stay live
        if draft.count(name, "published") and not draft.count(name):
            yield f"{name} had rows and is now empty ({remedy})"
            continue
        # After a change of settings only the ranks that both have count: a new length is no loss.
        catalogs = "published", "results"
        same = new.settings == live.settings
        depth = 0 if same else min(draft.depth(name, catalog) for catalog in catalogs)
        before, after = (draft.coverage(name, catalog, depth) for catalog in catalogs)
        for what, was, now in zip(("lists", "different entries"), before, after, strict=True):
            if fell(was, now, gate.max_coverage_drop):
                yield f"the coverage of {name} fell from {was:,} to {now:,} {what} ({remedy})"
