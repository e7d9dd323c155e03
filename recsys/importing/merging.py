"""Compares staged rows with stored ones and applies the difference, in the caller's transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np

from recsys.errors import InputError
from recsys.importing import tables
from recsys.importing.gathering import gather, one_per_key, sorted_hashes, view
from recsys.importing.options import ImportOptions
from recsys.importing.plays import Copies, Counts, merge_plays
from recsys.importing.staging import MENTION, Staged
from recsys.importing.summary import ImportSummary
from recsys.importing.tables import Table
from recsys.warehouse.database import Connection, literal, run_named, scalar

_PREVIEW_ROWS = 10
_SIZES = "SELECT (SELECT count(*) FROM users), (SELECT count(*) FROM artists)"


@dataclass
class StagedImport:
    """Rows that are read, checked and typed, and wait in a private folder."""

    inputs: list[Staged]
    options: ImportOptions
    summary: ImportSummary
    folder: Path

    @property
    def rows(self) -> str:
        """SQL for the valid rows, each with a `fingerprint` of its values."""
        parts = (_fingerprinted(staged, number) for number, staged in enumerate(self.inputs))
        return " UNION ALL BY NAME ".join(parts)

    def apply(self, db: Connection, where: str = "", copies: Copies = None) -> ImportSummary:
        """Merge into the warehouse. Rows that fail the SQL test `where` were fetched before."""
        db.execute("SET preserve_insertion_order = false")
        db.execute("SET VARIABLE mode = ?", [self.options.mode or "upsert"])
        inputs = dict(enumerate(self.inputs))
        if self.options.mode == "add" and not where:
            inputs = {n: staged for n, staged in inputs.items() if self._is_new(db, staged)}
        unwanted = {"already fetched": f"({where}) IS NOT TRUE"} if where else {}
        for table in dict.fromkeys(staged.source.layout.table for staged in inputs.values()):
            alike = {n: s for n, s in inputs.items() if s.source.layout.table is table}
            self._apply_to(db, table, alike, unwanted, copies)
        return self.summary

    def _apply_to(
        self,
        db: Connection,
        table: Table,
        inputs: dict[int, Staged],
        unwanted: dict[str, str],
        copies: Copies,
    ) -> None:
        summary, replaces = self.summary, self.options.mode == "replace"
        [(users, artists)] = db.execute(_SIZES).fetchall()
        left_out = gather(db, inputs, unwanted)
        summary.left_out += left_out
        rows = sum(staged.valid for staged in inputs.values()) - left_out.total()
        if replaces and not rows:
            raise InputError(f"There are no rows to replace {table.name}. Nothing was changed.")
        if table is tables.PLAYS:
            counts = merge_plays(db, inputs, replaces, copies)
        else:
            counts = self._merge(db, table, "kept", len(inputs) > 1)
        summary.merged += rows - counts.incoming
        summary.added += counts.added
        summary.changed += counts.changed
        summary.unchanged += counts.incoming - counts.added - counts.changed
        summary.removed += counts.removed
        if table is tables.ARTISTS:
            self._merge_tags_and_debuts(db, list(inputs.values()))
        elif table in tables.RULES:
            unknown = "FROM kept ANTI JOIN artists USING (artist_id)"
            if count := scalar(db, f"SELECT count(DISTINCT artist_id) {unknown}"):
                summary.notes.append(f"{count:,} of the artists named are not in `artists` yet.")
        elif table is not tables.USERS:
            run_named(db, "import/newcomers")
            [(users_now, artists_now)] = db.execute(_SIZES).fetchall()
            summary.new_users += users_now - users
            summary.new_artists += max(0, artists_now - artists)
        if self.options.dry_run:
            names = [c.name for c in table.columns if not c.is_extra or c.name == "artist_name"]
            first = f"SELECT {', '.join(names)} FROM kept ORDER BY position LIMIT {_PREVIEW_ROWS}"
            summary.preview += [dict(zip(names, r, strict=True)) for r in db.sql(first).fetchall()]

    def _merge(self, db: Connection, table: Table, rows: str, has_several_files: bool) -> Counts:
        mode, columns = self.options.mode, ", ".join([*table.keys, *table.values])
        same = " AND ".join(f"old.{key} IS NOT DISTINCT FROM new.{key}" for key in table.keys)
        recounted = _define_changes(db, table, rows, same, mode, has_several_files)
        incoming = added = scalar(db, "SELECT count(*) FROM incoming")
        changed = removed = 0
        if has_rows := scalar(db, f"SELECT count(*) FROM {table.name}"):
            path = literal(self.folder / f"{table.name}_changes")
            [(added, changed)] = run_named(db, "import/keep_changes", path=path).fetchall()
        if table is tables.ALIASES or (table is tables.LISTENS and mode is None):
            self._refuse_conflicts(db, table, bool(changed and mode is None), has_several_files)

        if mode == "replace":
            removed = scalar(db, "SELECT count(*) FROM stored") - (incoming - added)
            db.execute(f"DELETE FROM {table.name}")
            db.execute("DELETE FROM imported_files WHERE table_name = ?", [table.name])
        elif changed:
            run_named(db, "import/delete_changed", table=table.name, same=same)
        arrivals = "changes" if has_rows and mode != "replace" else "incoming"
        db.execute(f"INSERT INTO {table.name} BY NAME SELECT {columns} FROM {arrivals}")
        if table is tables.ALIASES:
            _refuse_cycles(db)
        if table in (*tables.RULES, tables.GROUPS, tables.TAGS):
            self.summary.changed_rules |= bool(added or changed or removed)
        return Counts(incoming, added, changed + recounted, removed)

    def _merge_tags_and_debuts(self, db: Connection, inputs: Sequence[Staged]) -> None:
        tags = "unnest(tags) AS tag, NULL::DOUBLE AS weight FROM kept"
        debuts = "debuted_at FROM kept WHERE debuted_at IS NOT NULL"
        parts = {"tags": (tables.TAGS, tags), "debuted_at": (tables.DEBUTS, debuts)}
        for column, (table, cells) in parts.items():
            if any(column in staged.source.layout.cells for staged in inputs):
                rows = f"(SELECT artist_id, source, position, {cells})"
                _, *counts = self._merge(db, table, rows, has_several_files=False)
                note = "{}: {:,} added, {:,} changed, {:,} removed.".format(table.name, *counts)
                self.summary.notes.append(note)

    def _is_new(self, db: Connection, staged: Staged) -> bool:
        """Only play counts need remembering: any other row is the same when it comes twice."""
        if staged.source.layout.table is not tables.LISTENS or not staged.valid:
            return True
        rows = _fingerprinted(staged, 0)
        digest = scalar(db, f"SELECT count(*) || '-' || sum(fingerprint) FROM ({rows})")
        if run_named(db, "import/remember_added", [digest]).fetchall() or self.options.again:
            return True
        self.summary.left_out["already added (--again adds them once more)"] += staged.valid
        return False

    def _refuse_conflicts(self, db: Connection, table: Table, changes: bool, files: bool) -> None:
        """Totals and increments look alike, so no count is changed on a guess; nor is an alias."""
        if table is tables.ALIASES:
            for alias, first, second in run_named(db, "import/split_aliases", [changes]).fetchall():
                raise InputError(
                    f"The alias {alias!r} would have two artists, {first!r} and {second!r}. Give "
                    "it one; --mode upsert changes a stored alias. Nothing was changed."
                )
        elif changes or files:
            found = run_named(db, "import/recounts", changes=str(changes), files=str(files))
            for pairs, user_id, artist_id, old, new in found.fetchall():
                message = (
                    f"This would change {pairs:,} play counts, such as user {user_id!r} with "
                    f"artist {artist_id!r} from {old:,} to {new:,}. Say what the counts are: "
                    "--mode upsert (totals), --mode add (increments) or --mode replace (the table)."
                )
                if not self.options.dry_run:
                    raise InputError(f"{message} Nothing was changed.")
                self.summary.notes.append(message)


def _define_changes(
    db: Connection, table: Table, rows: str, same: str, mode: str | None, has_several_files: bool
) -> int:
    """Define `incoming` and `stored`, with a row per key, and the `changes` between them.

    Returns how many play counts `_recount` has changed already.
    """
    keys, values = ", ".join(table.keys), table.values

    def define(name: str, rows: str, aggregates: dict[str, str], order: str | None) -> None:
        cells = "".join(f", {sql.format(name)} AS {name}" for name, sql in aggregates.items())
        latest = f"{order} IS NOT DISTINCT FROM max({order}) OVER (PARTITION BY {keys})"
        marked = f"SELECT *, {latest if order else 'true'} AS is_latest FROM repeats"
        repeats = f"SELECT {keys}{cells} FROM ({marked}) GROUP BY {keys}"
        one_per_key(db, name, f"SELECT {', '.join([keys, *values])}, {rows}", table.keys, repeats)

    repeated = {name: value.repeated for name, value in values.items()}
    order = "source" if has_several_files and mode != "add" else None
    define("incoming", f"source, position FROM {rows}", repeated, order)
    wanted, recounted = "true", 0
    if mode in (None, "upsert") and scalar(db, f"SELECT count(*) FROM {table.name}"):
        names = {"table": table.name, "key": table.keys[0], "columns": ", ".join([keys, *values])}
        uncounted = names["columns"].replace(", play_count", "")
        run_named(db, "import/differing", uncounted=uncounted, **names)
        recounted = _recount(db) if mode and table is tables.LISTENS else 0
        wanted = f"hash({table.keys[0]}) IN (SELECT part FROM differing)"
    stored = {name: value.stored for name, value in values.items()} | {"row_id": "-1"}
    order = "rated_at" if table is tables.RATINGS else None
    define("stored", f"rowid AS row_id FROM {table.name} WHERE {wanted}", stored, order)

    cells, differs = [f"new.{key}" for key in table.keys], ["old.row_id IS NULL"]
    for name, value in values.items():
        updated = f"new.{name}" if mode == "replace" else value.updated.format(name)
        cells += [f"{updated} AS {name}", f"old.{name} AS old_{name}"]
        differs.append(f"{updated} IS DISTINCT FROM old.{name}")
    pairs = f"(FROM incoming WHERE {wanted}) AS new LEFT JOIN stored AS old ON {same}"
    selected, test = ", ".join(cells), " OR ".join(differs)
    view(db, "changes", f"SELECT {selected}, old.row_id FROM {pairs} WHERE {test}")
    return recounted


def _recount(db: Connection) -> int:
    """If most users who differ do so only in counts, rewrite their rows without a join."""
    if not scalar(db, "SELECT 2 * count_if(is_recount) > count(*) FROM differing"):
        return 0
    theirs = "WHERE hash(user_id) IN (SELECT part FROM differing WHERE is_recount)"
    columns = ["user_id", "artist_id", "play_count", "last_played_at"]
    old, new = (sorted_hashes(db, columns, f"FROM {t} {theirs}") for t in ("listens", "incoming"))
    changed = int(np.count_nonzero(old.take(old.searchsorted(new), mode="clip") != new))
    del old, new  # frees their memory for the rewrite
    db.execute(f"""
        DELETE FROM listens {theirs};
        INSERT INTO listens BY NAME SELECT {", ".join(columns)} FROM incoming {theirs};
        DELETE FROM differing WHERE is_recount""")
    return changed


def _fingerprinted(staged: Staged, number: int) -> str:
    """`imported_files` stores sums of these, so those of listens must never change."""
    cells = [
        f"epoch_us({column.name})" if column.kind == "time" else column.name
        for column in staged.source.layout.table.columns
        if column.name not in ("user_id", *MENTION)
    ]
    artist = "coalesce(artist_id, artist_mbid, artist, artist_name)"
    text = f"concat_ws(chr(31), user_id, {artist}, {', '.join(cells) or 'NULL'})"
    return f"SELECT *, md5_number_lower({text}) AS fingerprint FROM ({staged.select(number)})"


def _refuse_cycles(db: Connection) -> None:
    aliases = db.sql("SELECT alias_id, list(artist_id) FROM artist_aliases GROUP BY 1").fetchall()
    try:
        TopologicalSorter(dict(aliases)).prepare()
    except CycleError as error:
        cycle = " → ".join(map(repr, reversed(error.args[1][:10])))
        raise InputError(f"The aliases form a cycle: {cycle}. Nothing was changed.") from None
