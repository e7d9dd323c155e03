"""Merges feedback, in which the order of the rows and the number of skips both matter."""

from recsys.importing import tables
from recsys.importing.plays import Copies, Counts
from recsys.importing.staging import Staged
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.in_force import define_in_force, latest_feedback

SKIPS_AS_FEEDBACK = """
    SELECT user_id, artist_id, 'skip' AS kind, played_at AS given_at, variant, source, row_order,
        carried
    FROM identified WHERE is_skip"""
"""SQL for the short plays of an import of plays."""

_INSERT = (
    "INSERT INTO feedback SELECT user_id, artist_id, kind, given_at FROM {} ORDER BY row_order"
)


def merge_feedback(
    db: Connection, inputs: dict[int, Staged], replace: bool, copies: Copies
) -> Counts:
    """Merge the view `kept`. `inputs` are files of feedback, or of plays that had skips."""
    if copies == "all":
        added = scalar(db, _INSERT.format("kept"))
        return Counts(added, added, 0)
    layouts = [staged.source.layout for staged in inputs.values()]
    are_plays = any(layout.table is tables.PLAYS for layout in layouts)
    names = {
        # A service's exports give one skip to the second or to the minute.
        "moment": "date_trunc('minute', given_at)"
        if any(x.export for x in layouts)
        else "given_at",
        # What tells apart two skips of one artist at one moment.
        "identity": "row_order::UBIGINT"
        if copies
        else f"hash(given_at{', variant' if are_plays else ''})",
    }
    [(incoming, added)] = run_named(db, "import/new_feedback", **names).fetchall()
    if replace and not are_plays:
        stored = scalar(db, "DELETE FROM feedback")
        db.execute(_INSERT.format("incoming_feedback"))
        return Counts(incoming, added, 0, stored - (incoming - added))
    db.execute(_INSERT.format("new_feedback"))
    if not scalar(
        db, "SELECT EXISTS (FROM incoming_feedback WHERE given_at IS NULL AND kind <> 'skip')"
    ):
        return Counts(incoming, added, 0)
    define_in_force(db)
    run_named(
        db,
        "import/renew_feedback",
        latest_incoming=latest_feedback("incoming_feedback", "row_order"),
    )
    return Counts(
        incoming, added, min(scalar(db, "SELECT count(*) FROM renewed"), incoming - added)
    )
