"""Compares staged rows with stored ones and applies the difference, in the caller's transaction."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recsys.errors import InputError
from recsys.importing import tables
from recsys.importing.feedback import SKIPS_AS_FEEDBACK, merge_feedback
from recsys.importing.gathering import gather, one_per_key, register, sorted_hashes, view
from recsys.importing.options import ImportOptions
from recsys.importing.plays import Copies, Counts, merge_plays
from recsys.importing.staging import MENTION, Staged
from recsys.importing.summary import ImportSummary
from recsys.importing.tables import Table
from recsys.warehouse import ledgers
from recsys.warehouse.database import Connection, literal, run_named, scalar

_PREVIEW_ROWS = 10
_SIZES = "SELECT (SELECT count(*) FROM users), (SELECT count(*) FROM artists)"


class Arrivals(NamedTuple):
    """The rows that an input has for one table, with their artists identified."""

    table: Table
    rows: str
    """SQL for them: the table's columns, `source` (the file's number), `row_order`, `carried`."""
    merge: Callable[[str, Copies], Counts]
    """Merges the rows of such a query into the table."""


Loader = Callable[[Connection, Arrivals], Counts]
"""Decides which of the rows are merged, and keeps the table's ledger."""


def stored_columns(table: Table) -> list[str]:
    return [*table.keys, *table.values]


def load_by_hand(db: Connection, arrivals: Arrivals) -> Counts:
    """An import merges every row. Those that a source also has no longer go when it drops them."""
    table, counts = arrivals.table, arrivals.merge(arrivals.rows, None)
    rows = f"SELECT {', '.join(stored_columns(table))} FROM ({arrivals.rows})"
    ledgers.claim(db, table.name, table.keys, rows)
    return counts


@dataclass
class StagedImport:
    """Rows that are read, checked and typed, and wait in a private folder."""

    inputs: list[Staged]
    options: ImportOptions
    summary: ImportSummary
    folder: Path
    bad_rows: str = ""
    """How many rows were rejected, and why the first few were."""

    @property
    def rows(self) -> str:
        """SQL for the valid rows, each with a `fingerprint` of its values."""
        parts = (_fingerprinted(staged, number) for number, staged in enumerate(self.inputs))
        return " UNION ALL BY NAME ".join(parts)

    def apply(
        self, db: Connection, load: Loader = load_by_hand, where: str = "", once: bool = True
    ) -> ImportSummary:
        """Merge into the warehouse. Rows that fail the SQL test `where` were fetched before.

        With `once`, a file whose counts have been added before is passed over.
        """
        db.execute("SET preserve_insertion_order = false")
        db.execute("SET VARIABLE mode = ?", [self.options.mode or "upsert"])
        inputs = dict(enumerate(self.inputs))
        if self.options.mode == "add" and once:
            inputs = {n: staged for n, staged in inputs.items() if self._is_new(db, staged)}
        unwanted = {"already fetched": f"({where}) IS NOT TRUE"} if where else {}
        for table in dict.fromkeys(staged.source.layout.table for staged in inputs.values()):
            alike = {n: s for n, s in inputs.items() if s.source.layout.table is table}
            self._apply_to(db, table, alike, unwanted, load)
        return self.summary

    def merge(
        self, db: Connection, table: Table, inputs: dict[int, Staged], rows: str, copies: Copies
    ) -> Counts:
        view(db, "kept", rows)
        if table is tables.PLAYS:
            return merge_plays(db, inputs, self.options.mode == "replace", copies)
        if table is tables.FEEDBACK:
            counts = merge_feedback(db, inputs, self.options.mode == "replace", copies)
            has_states = scalar(db, "SELECT EXISTS (FROM kept WHERE kind <> 'skip')")
            is_restated = has_states and (counts.added or counts.changed)
            self.summary.changed_rules |= bool(is_restated or counts.removed)
            return counts
        return self._merge(db, table, "kept", len(inputs) > 1)

    def _apply_to(
        self,
        db: Connection,
        table: Table,
        inputs: dict[int, Staged],
        unwanted: dict[str, str],
        load: Loader,
    ) -> None:
        summary = self.summary
        [(users, artists)] = db.execute(_SIZES).fetchall()
        left_out = _gather(db, inputs, unwanted)
        summary.left_out += left_out
        rows = sum(staged.valid for staged in inputs.values()) - left_out.total()
        if self.options.mode == "replace" and not rows:
            raise InputError(f"There are no rows to replace {table.name}. Nothing was changed.")
        counts = load(db, Arrivals(table, "FROM gathered", partial(self.merge, db, table, inputs)))
        summary.merged += rows - counts.incoming
        summary.added += counts.added
        summary.changed += counts.changed
        summary.unchanged += counts.incoming - counts.added - counts.changed
        summary.removed += counts.removed
        if any(staged.may_have_skips for staged in inputs.values()):
            merge = partial(self.merge, db, tables.FEEDBACK, inputs)
            skips = load(db, Arrivals(tables.FEEDBACK, SKIPS_AS_FEEDBACK, merge))
            if skips.incoming or skips.removed:
                note = f"Skips are kept in feedback: {skips.added:,} added"
                summary.notes.append(
                    note + f", {skips.removed:,} removed" * bool(skips.removed) + "."
                )
        if table is tables.ARTISTS:
            for part, part_rows in _tags_and_debuts(list(inputs.values())):
                _, *done = load(db, Arrivals(part, part_rows, partial(self.merge, db, part, {})))
                note = "{}: {:,} added, {:,} changed, {:,} removed.".format(part.name, *done)
                summary.notes.append(note)
        elif table in tables.RULES:
            unknown = "FROM gathered ANTI JOIN artists USING (artist_id)"
            if count := scalar(db, f"SELECT count(DISTINCT artist_id) {unknown}"):
                summary.notes.append(f"{count:,} of the artists named are not in `artists` yet.")
        elif table is not tables.USERS:
            run_named(db, "import/newcomers")
            [(users_now, artists_now)] = db.execute(_SIZES).fetchall()
            summary.new_users += users_now - users
            summary.new_artists += max(0, artists_now - artists)
        if self.options.dry_run:
            names = [c.name for c in table.columns if not c.is_extra or c.name == "artist_name"]
            first = f"SELECT {', '.join(names)} FROM gathered ORDER BY row_order"
            shown = db.sql(f"{first} LIMIT {_PREVIEW_ROWS}").fetchall()
            summary.preview += [dict(zip(names, row, strict=True)) for row in shown]

    def _merge(self, db: Connection, table: Table, rows: str, has_several_files: bool) -> Counts:
        mode, columns = self.options.mode, ", ".join(stored_columns(table))
        same = ledgers.equal(table.keys, "old", "new")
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
        if affects_rules(table):
            self.summary.changed_rules |= bool(added or changed or removed)
        return Counts(incoming, added, changed + recounted, removed)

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


def affects_rules(table: Table) -> bool:
    """Whether the published results must obey a change to the table at once."""
    return table in (*tables.RULES, tables.GROUPS, tables.TAGS, tables.DEBUTS, tables.FEEDBACK)


def _gather(db: Connection, inputs: dict[int, Staged], unwanted: dict[str, str]) -> Counter[str]:
    """Define `gathered`, the rows to load. Returns how many were left out, by reason."""
    register(db, "moves", ["old_id", "new_id"], [])  # `gather` fills it if artists change ids
    left_out = gather(db, inputs, unwanted)
    if scalar(db, "SELECT count(*) FROM moves"):
        ledgers.follow_moved_artists(db, "moves")
    db.execute("DROP VIEW IF EXISTS temp.identified; ALTER VIEW kept RENAME TO identified")
    view(db, "gathered", "FROM identified WHERE NOT is_skip")
    return left_out


def _tags_and_debuts(inputs: Sequence[Staged]) -> Iterator[tuple[Table, str]]:
    """The other tables that a list of artists fills, each with SQL for its rows."""
    tags = "unnest(tags) AS tag, unnest(tag_weights) AS weight FROM gathered"
    debuts = "debuted_at FROM gathered WHERE debuted_at IS NOT NULL"
    parts = {"tags": (tables.TAGS, tags), "debuted_at": (tables.DEBUTS, debuts)}
    for column, (table, cells) in parts.items():
        if any(column in staged.source.layout.cells for staged in inputs):
            yield table, f"SELECT artist_id, source, row_order, carried, {cells}"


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
    define("incoming", f"source, row_order FROM {rows}", repeated, order)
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
