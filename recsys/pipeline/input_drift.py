"""The part of the gate that judges the inputs, before anything is computed from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from recsys.config.operations import Gate
from recsys.data.inputs import rule_fingerprints, watched_tables
from recsys.releases.ledger import Ledger
from recsys.releases.manifest import REFRESHED, Manifest
from recsys.warehouse.database import Connection
from recsys.warehouse.fingerprints import Inputs
from recsys.warehouse.forgotten import erased_rows
from recsys.warehouse.history import now
from recsys.warehouse.samples import SampleComparison, compare_sample, take_sample

MOVES_TO = {"listens": "plays", "plays": "listens"}
RECENT = 7
"""A table's size is compared with its last 7 releases, and with the last of each of 7 days."""
FEWEST_SAMPLED = 30
"""A share of fewer sampled rows than this says little."""


@dataclass(frozen=True)
class Evidence:
    """What the warehouse knows of the inputs, now and at earlier releases."""

    live: Manifest | None
    undone: Manifest | None
    """The release that was rolled back, if none has been published since."""
    sample: Any
    comparison: SampleComparison
    size: dict[str, Any]
    """This run's entry for `Manifest.input_sizes`."""

    @staticmethod
    def gather(db: Connection, inputs: Inputs) -> "Evidence":
        ledger, sample = Ledger(db), take_sample(db, inputs.row_counts)
        live, undone = ledger.live_id(), ledger.undone_id()
        comparison = compare_sample(db, sample, live, undone)
        size = {
            "day": now().date().isoformat(),
            "rows": {table.name: inputs.row_counts[table.name] for table in watched_tables()},
            "erased": erased_rows(db),
            "listened_pairs": comparison.listened_pairs,
        }
        return Evidence(ledger.manifest(live), ledger.manifest(undone), sample, comparison, size)

    @property
    def earlier_sizes(self) -> list[dict[str, Any]]:
        if not self.live:
            return []
        rows = self.live.row_counts
        unversioned = {"day": "", "rows": rows, "erased": {}, "listened_pairs": rows["listens"]}
        return self.live.input_sizes or [unversioned]

    def recent_sizes(self) -> list[dict[str, Any]]:
        """What the next run compares with, if this one is published."""
        sizes = [*self.earlier_sizes, self.size]
        daily = list({size["day"]: n for n, size in enumerate(sizes)}.values())[-RECENT:]
        return [size for n, size in enumerate(sizes) if n in daily or n >= len(sizes) - RECENT]


def fell(before: float, after: float, share: float) -> bool:
    return before - after > share * before + 1e-9


def input_drift(gate: Gate, new: Manifest, evidence: Evidence) -> Iterator[str]:
    """Each reason says what was seen, and how to fix it."""
    live, undone, comparison = evidence.live, evidence.undone, evidence.comparison
    if not live:
        return
    shrunk = dict(_shrunk(gate, evidence))
    yield from shrunk.values()
    for table, (sampled, gone) in comparison.lost_pairs.items():
        told = table in shrunk or MOVES_TO.get(table) in shrunk
        if not told and sampled >= FEWEST_SAMPLED and gone > gate.max_input_shrink * sampled:
            yield (
                f"{gone / sampled:.0%} of the pairs in {table} that the live release was computed "
                "from are gone (check that no ids were renumbered, and load the right rows again)"
            )
    for table, rows in comparison.rows.items():
        if rows.live >= FEWEST_SAMPLED and rows.doubled > rows.live / 2:
            yield (
                f"{rows.doubled / rows.live:.0%} of the rows of {table} were inserted a second "
                "time (remove the duplicates, or import the table again with --mode replace)"
            )
    # A release of format 0 chose its input by another rule, so a switch from it shows no drift.
    if live.format_version and live.cfbis_input and new.cfbis_input != live.cfbis_input:
        yield (
            f"CFBIS would read {new.cfbis_input}, where the live release read {live.cfbis_input} "
            "(set cfbis.input, or load the missing rows)"
        )
    if undone and (causes := _causes_left(new, undone, live, comparison)):
        yield (
            f"it would bring back release {undone.run_id}, which was rolled back "
            f"(undo the change that it brought to {', '.join(causes)})"
        )


def _shrunk(gate: Gate, evidence: Evidence) -> Iterator[tuple[str, str]]:
    size, share = evidence.size, gate.max_input_shrink
    for table, after in size["rows"].items():
        peak = 0
        for old in evidence.earlier_sizes:
            other = MOVES_TO.get(table)
            moved = (
                other
                and size["rows"][other] > old["rows"][other]
                and not fell(old["listened_pairs"], size["listened_pairs"], share)
            )
            erased = max(size["erased"].get(table, 0) - old["erased"].get(table, 0), 0)
            peak = max(peak, 0 if moved else old["rows"].get(table, 0) - erased)
        if fell(peak, after, share):
            yield table, f"{table} shrank from {peak:,} to {after:,} rows (load the missing rows)"


def _causes_left(
    new: Manifest, undone: Manifest, live: Manifest, comparison: SampleComparison
) -> list[str]:
    """The settings, code or inputs that came with `undone`, and are still in place."""
    settings = [
        (stage, key, value)
        for stage, basis in undone.stages.items()
        for key, value in basis.items()
        if live.stages.get(stage, {}).get(key) != value
        and stage in live.stages
        and not key.startswith("stage ")
        and key not in (*new.fingerprints, REFRESHED)
    ]
    if settings:  # data moves on every day, so a change of settings is the likelier cause
        return sorted({k for stage, k, v in settings if new.stages.get(stage, {}).get(k) == v})
    rules = rule_fingerprints()
    changed = [name for name in live.differs_from(undone.fingerprints) if name not in rules]
    if not set(changed) & set(undone.differs_from(new.fingerprints)):
        return changed
    rows = {table: comparison.rows[table] for table in changed if table in comparison.rows}
    brought = sum(counts.brought for counts in rows.values())
    if not any(counts.live for counts in comparison.rows.values()):
        # The live release has no sample to tell the change by: hold while almost nothing is new.
        return list(rows) if sum(counts.since for counts in rows.values()) < brought / 100 else []
    if not brought:  # the change is in tables or rows that are not sampled
        return [name for name in changed if name not in undone.differs_from(new.fingerprints)]
    remaining = sum(counts.remaining for counts in rows.values())
    return [table for table in rows if rows[table].remaining] if remaining > brought / 2 else []
