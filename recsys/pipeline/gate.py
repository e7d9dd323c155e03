"""Judges a release before it is published: invariants, which nothing overrides, and drift."""

import math
from collections.abc import Iterable, Iterator

from recsys.config import Config
from recsys.config.operations import Gate
from recsys.errors import HeldError, RecsysError
from recsys.releases.draft import Draft
from recsys.releases.store import Manifest, kept_ids, load_release
from recsys.warehouse.history import RunRecord

WATCHED_INPUTS = ("listens", "plays", "ratings", "trust_edges", "users", "artists")
NOISE_ERRORS = 3
"""A difference of more standard errors than this is not noise."""


def check_invariants(draft: Draft, record: RunRecord) -> None:
    found = {name: draft.faults(name) for name in draft.tables if draft.count(name)}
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


def input_drift(config: Config, new: Manifest, live: Manifest) -> Iterator[str]:
    """What is known before anything is computed."""
    for table in WATCHED_INPUTS:
        before, after = live.row_counts[table], new.row_counts[table]
        if _fell(before, after, config.settings.gate.max_input_shrink):
            yield f"{table} shrank from {before:,} to {after:,} rows"
    if live.cfbis_input and new.cfbis_input != live.cfbis_input:
        yield f"CFBIS would read {new.cfbis_input}, where the live release read {live.cfbis_input}"
    # A kept release that is newer than the live one was rolled back.
    for run_id in kept_ids(config):
        undone = load_release(config, run_id) if run_id > live.run_id else None
        if undone and _repeats(new, undone.manifest, live):
            yield f"it would bring back release {run_id}, which was rolled back"


def result_drift(
    gate: Gate, draft: Draft, tables: Iterable[str], new: Manifest, live: Manifest
) -> Iterator[str]:
    for name in tables:
        if draft.tables[name].volatile or name not in draft.attached["published"]:
            continue
        depth = min(draft.depth(name, "published"), draft.depth(name, "results"))
        if draft.count(name, "published") and not draft.count(name):
            yield f"{name} had rows and is now empty"
            continue
        before, after = (
            draft.coverage(name, "published", depth),
            draft.coverage(name, "results", depth),
        )
        for what, was, now in zip(("lists", "different entries"), before, after, strict=True):
            if _fell(was, now, gate.max_coverage_drop):
                yield f"the coverage of {name} fell from {was:,} to {now:,} {what}"
    if new.accuracy and live.accuracy:
        was, now = live.accuracy["served_ndcg"], new.accuracy["served_ndcg"]
        noise = math.hypot(live.accuracy["standard_error"], new.accuracy["standard_error"])
        if _fell(was, now, gate.max_accuracy_drop) and was - now > NOISE_ERRORS * noise:
            yield f"hold-out NDCG fell from {was:.3f} to {now:.3f}"


def _fell(before: float, after: float, share: float) -> bool:
    return before - after > share * before + 1e-9


def _repeats(new: Manifest, undone: Manifest, live: Manifest) -> bool:
    """Whether the new release still has the inputs, settings or code that `undone` brought."""
    brought = [
        (stage, key, value)
        for stage, basis in undone.stages.items()
        for key, value in basis.items()
        if live.stages.get(stage, {}).get(key) != value and not key.startswith("stage ")
    ]
    kept = [key for stage, key, value in brought if new.stages.get(stage, {}).get(key) == value]
    unchanged_data = len(kept) == len(brought)
    # Data moves on every day, but a setting or code that is still in place would do the same again.
    return bool(kept) and (unchanged_data or any(key not in new.fingerprints for key in kept))
