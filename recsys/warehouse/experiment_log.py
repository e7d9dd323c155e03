"""The warehouse's record of experiments, which outlasts the releases that served them.

Each time a release goes live during an experiment, the record takes a *tick*: it notes the users
who are newly assigned, the artists that are newly interleaved, and the play counts that have risen.
"""

from recsys.warehouse.aliases import resolve_aliases
from recsys.warehouse.database import Connection, run_named, scalar, transaction
from recsys.warehouse.history import now

VARIANTS, ASSIGNMENTS, PLACEMENTS = "experiment_variants", "assignments", "interleaved_artists"
_RECORDS = {
    VARIANTS: "experiment_phases",
    ASSIGNMENTS: "experiment_assignments",
    PLACEMENTS: "experiment_placements",
}
"""Where each published table is recorded. A release of an earlier version has none of them."""


def find_changes(db: Connection) -> None:
    """Create the temporary tables of `sql/experiments/changes.sql`."""
    resolve_aliases(db)
    db.execute("SET VARIABLE now = ?", [now()])
    run_named(db, "experiments/changes")


def record_release(db: Connection, published: Connection) -> None:
    """Take a tick for the release that is open as `published`, unless that has been done."""
    present = {name for (name,) in published.execute("SHOW TABLES").fetchall()}
    run_id = scalar(published, "SELECT run_id FROM release")
    if scalar(db, "SELECT count(*) FROM experiment_phases WHERE end_tick IS NULL"):
        if run_id == scalar(db, "SELECT arg_max(run_id, tick) FROM experiment_clock"):
            return
    elif VARIANTS not in present or not scalar(published, f"SELECT count(*) FROM {VARIANTS}"):
        return
    for name, kept_in in _RECORDS.items():
        none = f"SELECT COLUMNS(lambda c: c NOT IN ('phase', 'tick', 'end_tick')) FROM {kept_in}"
        rows = published.table(name) if name in present else db.sql(none).limit(0)
        db.register(f"live_{name}", rows.to_arrow_table())
    db.execute("SET VARIABLE run_id = ?", [run_id])
    with transaction(db):
        find_changes(db)
        run_named(db, "experiments/record")
    for name in _RECORDS:
        db.unregister(f"live_{name}")
