"""Compares staged rows with the stored ones, and applies the difference in one transaction.

For each table, `sql/import/<table>.sql` defines `incoming` (a row per key), `outdated` (the key
and `row_id` of stored rows that change) and `arrivals` (the rows to insert). It returns how many
rows come in, how many of them match a stored row, and how many of those differ from it.
"""

from collections.abc import Sequence

import duckdb

from recsys.config import Config
from recsys.errors import InputError, RecsysError
from recsys.importing import gathering, shapes
from recsys.importing.options import ImportOptions
from recsys.importing.source import Workspace, spill_to
from recsys.importing.staging import Staged
from recsys.importing.summary import ImportSummary
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, run_named, transaction

_PREVIEW_ROWS = 10


def merge(config: Config, work: Workspace, inputs: list[Staged], summary: ImportSummary) -> None:
    options = work.options
    with open_warehouse(config, read_only=options.dry_run) as db:
        spill_to(db, work.folder / "warehouse-spill")
        with transaction(db):
            apply(db, inputs, options, summary)
        if not options.dry_run:
            _checkpoint(db, config, summary)


def apply(
    db: Connection, inputs: list[Staged], options: ImportOptions, summary: ImportSummary
) -> None:
    db.execute("SET preserve_insertion_order = false")
    if options.mode == "add":
        inputs = _not_yet_added(db, inputs, options, summary)
    for shape in dict.fromkeys(staged.source.layout.shape for staged in inputs):
        alike = [staged for staged in inputs if staged.source.layout.shape is shape]
        _merge_table(db, shape, alike, options, summary)
        for kind, name in db.execute(
            "SELECT if(table_type = 'VIEW', 'VIEW', 'TABLE'), table_name FROM "
            "information_schema.tables WHERE table_catalog = 'temp' "
            "AND table_name IN ('arrivals', 'outdated')"
        ).fetchall():
            db.execute(f"DROP {kind} {name}")


def _merge_table(
    db: Connection,
    shape: shapes.Shape,
    inputs: Sequence[Staged],
    options: ImportOptions,
    summary: ImportSummary,
) -> None:
    erased = gathering.gather(db, inputs)
    if erased:
        summary.left_out["rows of forgotten users"] += erased
    rows = sum(staged.valid for staged in inputs) - erased
    if options.mode == "replace" and not rows:
        raise InputError(f"There are no rows to replace {shape.table} with. Nothing was changed.")
    if shape is not shapes.PLAYS:
        gathering.split_repeats(db, shape)
    db.execute("SET VARIABLE mode = ?", [options.mode or "upsert"])
    db.execute("SET VARIABLE by_minute = ?", [any(s.source.layout.is_history for s in inputs)])
    script = "names" if shape.field("name") else shape.table
    plan = run_named(db, f"import/{script}", table=shape.table, key=shape.keys[0])
    incoming, matched, changed = plan.fetchall()[0]
    summary.merged += rows - incoming
    summary.added += incoming - matched
    summary.changed += changed
    summary.unchanged += matched - changed
    if shape is shapes.LISTENS and options.mode is None:
        _require_mode(db, options, summary)

    same_key = " AND ".join(f"stored.{key} IS NOT DISTINCT FROM new.{key}" for key in shape.keys)
    names = {"table": shape.table, "same_key": same_key}
    if options.mode == "replace":
        summary.removed += run_named(db, "import/count_removed", **names).fetchall()[0][0]
    new_users, new_artists = run_named(db, "import/newcomers").fetchall()[0]
    summary.new_users += new_users if shape is not shapes.USERS else 0
    summary.new_artists += new_artists if shape is not shapes.ARTISTS else 0
    if options.dry_run:
        summary.preview += _preview(db, shape)
        return
    if options.mode == "replace":
        run_named(db, "import/apply_replacement", **names)
    elif changed or incoming > matched:
        run_named(db, "import/apply_changes", **names)
    if not shape.field("name"):
        run_named(db, "import/apply_newcomers")


def _not_yet_added(
    db: Connection, inputs: Sequence[Staged], options: ImportOptions, summary: ImportSummary
) -> list[Staged]:
    """Only play counts need remembering: any other row is the same when it comes twice."""
    added = db.execute("SELECT digest FROM imported_files WHERE table_name = 'listens'")
    digests = {digest for (digest,) in added.fetchall()}
    fresh = []
    for staged in inputs:
        if staged.source.layout.shape is shapes.LISTENS and staged.valid:
            digest = gathering.digest(db, staged)
            if digest in digests and not options.again:
                summary.left_out["already added (--again adds them once more)"] += staged.valid
                continue
            digests.add(digest)
            if not options.dry_run:
                run_named(db, "import/remember_added", [digest])
        fresh.append(staged)
    return fresh


def _require_mode(db: Connection, options: ImportOptions, summary: ImportSummary) -> None:
    """Totals and increments look alike, so a count is never changed on a guess."""
    for pairs, user_id, artist_id, old, new in run_named(db, "import/recounts").fetchall():
        message = (
            f"This would change {pairs:,} play counts, such as user {user_id!r} with artist "
            f"{artist_id!r} from {old:,} to {new:,}. Say what the counts are: --mode upsert "
            "(totals), --mode add (increments) or --mode replace (the whole table)."
        )
        if not options.dry_run:
            raise InputError(f"{message} Nothing was changed.")
        summary.notes.append(message)


def _preview(db: Connection, shape: shapes.Shape) -> list[dict[str, object]]:
    fields = [field for field in shape.fields if field.name != "weight"]
    cells = ", ".join(
        "value::BIGINT" if field is shapes.PLAY_COUNT else field.role for field in fields
    )
    first = db.execute(f"SELECT {cells} FROM kept ORDER BY position LIMIT {_PREVIEW_ROWS}")
    names = [field.name for field in fields]
    return [dict(zip(names, row, strict=True)) for row in first.fetchall()]


def _checkpoint(db: Connection, config: Config, summary: ImportSummary) -> None:
    """Closing would do this too, but would say nothing if the disk were full."""
    try:
        db.execute("CHECKPOINT")
    except duckdb.Error as error:
        raise RecsysError(
            f"The rows were imported, but are only in {config.warehouse}.wal: {error}. Keep that "
            f"file and free some disk space; the next command finishes the write.\n{summary}"
        ) from None
