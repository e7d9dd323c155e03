"""Stores what a source delivered, so that it changes and removes only its own rows.

For each table: match the rows with the ledger, take out the former values of those that were edited
or deleted, and have the importer merge what is new.
"""

from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from recsys.config.connections import Source
from recsys.importing.gathering import view
from recsys.importing.merging import Arrivals, StagedImport, affects_rules, stored_columns
from recsys.importing.plays import Copies, Counts
from recsys.importing.summary import ImportSummary
from recsys.importing.tables import Table
from recsys.sources import inheriting
from recsys.sources.kinds import added_column, kind_of, removes_rows, table_of
from recsys.sources.matching import Matching
from recsys.sources.progress import Definition, History, drop_progress
from recsys.sources.pulling import Delivery
from recsys.sources.withdrawing import withdraw
from recsys.warehouse.database import Connection, literal, scalar
from recsys.warehouse.ledgers import BY_HAND, create_ledger, equal, ledger_of

MOST_LOST = 20
"""A source may lose this many rules, or up to half of them, without holding the run."""


@dataclass
class Storing:
    """Stores one source's delivery, in the caller's transaction."""

    name: str
    source: Source
    history: History
    delivery: Delivery
    restart: bool
    accept: bool
    is_only_new_source: bool
    """Whether no other source of its table is being fetched for the first time."""
    held: list[str] = field(default_factory=list)
    """What was not done, because it needs `accept`."""
    _filled: set[Table] = field(default_factory=set)
    _changed_rules: bool = False

    def store(self, db: Connection) -> ImportSummary:
        if self.history.stored_as != self.name:
            if scalar(db, "SELECT count(*) FROM fetched_sources WHERE source = ?", [self.name]):
                inheriting.rename_owner(db, self.name, BY_HAND)  # it filled another table before
            if self.history.stored_as:
                inheriting.rename_owner(db, self.history.stored_as, self.name)
        total = ImportSummary(table_of(self.source).name)
        for staged, where in self.delivery.parts:
            once = bool(self.source.files) and not where
            total.include(staged.apply(db, partial(self._load, staged), where, once))
            total.table = staged.summary.table
        if self.delivery.parts and self.delivery.is_whole and removes_rows(self.source):
            total.removed += self._empty_other_tables(db, self.delivery.parts[0][0])
        total.changed_rules |= self._changed_rules
        return total

    def _empty_other_tables(self, db: Connection, staged: StagedImport) -> int:
        """Those that the source has rows in, and has now given nothing for."""
        removed = 0
        for table in inheriting.filled_tables(db):
            if table not in self._filled and scalar(db, f"SELECT EXISTS ({self._own(table)})"):
                rows = f"SELECT *, 0 AS source, 0 AS row_order, '' AS carried FROM {table.name}"
                nothing = Arrivals(table, f"{rows} LIMIT 0", partial(staged.merge, db, table, {}))
                removed += self._load(staged, db, nothing).removed
        return removed

    def _own(self, table: Table) -> str:
        ledger = ledger_of(table.name)
        return f"SELECT rowid AS row_id, * FROM {ledger} WHERE source_name = {literal(self.name)}"

    def _load(self, staged: StagedImport, db: Connection, arrivals: Arrivals) -> Counts:
        table, increments = arrivals.table, added_column(self.source, arrivals.table)
        self._filled.add(table)
        create_ledger(db, table.name, stored_columns(table))
        view(
            db,
            "arrived",
            f"""SELECT *, try_cast(split_part(carried, ' ', 1) AS BIGINT) AS row_key,
                try_cast(split_part(carried, ' ', 2) AS BIGINT) AS row_place
            FROM ({arrivals.rows})""",
        )
        if self.restart and increments:  # they are added again, and the old ones stay
            db.execute(f"DELETE FROM {ledger_of(table.name)} WHERE source_name = ?", [self.name])
        matching = self._matching(db, staged, table)
        is_first = not scalar(db, f"SELECT EXISTS ({self._own(table)})")
        if is_first or (increments and self.source.files):
            self._note_rows_of_others(db, table, "arrived")
            self._record(db, table, "arrived")
            return arrivals.merge(arrivals.rows, self._copies(merges_all=True))

        self._define_known(db, table)
        matching.run(db, f"{self._own(table)} AND NOT is_present")
        self._judge_missing(db, table)
        view(db, "new_rows", "FROM fresh WHERE fate IS DISTINCT FROM 'same'")
        view(db, "withdrawn", "FROM former WHERE fate IN ('edited', 'removed')")
        fates = dict(db.sql("SELECT fate, count(*) FROM withdrawn GROUP BY fate").fetchall())
        merges_all = self._merges_all(table)
        if merges_all or not matching.adds_up:
            self._note_rows_of_others(db, table, "new_rows")
        size = scalar(db, f"SELECT count(*) FROM {table.name}")
        self._update_ledger(db, table, matching.relabels)
        if fates:
            self._changed_rules |= affects_rules(table)
            withdraw(db, arrivals, self.name, increments)
        counts = self._merge(db, arrivals, merges_all, matching.adds_up)
        self._record(db, table, "new_rows")
        return _with_withdrawals(db, table, counts, fates, size)

    def _matching(self, db: Connection, staged: StagedImport, table: Table) -> Matching:
        """Also takes over the rows that this source delivered under another name."""
        source, before, now = self.source, self.history.progress, self.delivery.progress
        identity = Definition.of(source).identity
        adds_up = bool(added_column(source, table)) or kind_of(table) == "event"
        alike = stored_columns(table) if adds_up else list(table.keys)
        earlier = [before] if before.definition else []
        definitions = [p.definition for p in (*earlier, *self.history.retired.values())]
        is_upgraded = any(known and not known.settings_digest for known in definitions)
        if is_upgraded and adds_up and source.query and "artist_id" in table.keys:
            for owner in self.name, *self.history.retired:
                inheriting.identify_artists(db, table, owner)
        for old, progress in self.history.retired.items():
            # Equal increments are common, so they are the same rows only under the same ids.
            has_same_ids = progress.definition and progress.definition.identity == identity
            ids = ["row_key"] if has_same_ids and added_column(source, table) else []
            share = inheriting.take_over(db, table, old, self.name, [*alike, *ids])
            earlier += [progress] if share else []
            if share >= 0.5 and self.is_only_new_source:
                inheriting.take_all(db, table, old, self.name)
                drop_progress(db, old)
        has_new_identity = any(p.definition and p.definition.identity != identity for p in earlier)
        if is_upgraded and not scalar(db, f"SELECT EXISTS ({self._own(table)})"):
            has_new_identity = True
            # `replace` used to mean the whole table. A block is not lifted on that ground.
            if source.mode == "replace" and table.kind != "rule":
                inheriting.take_all(db, table, inheriting.UNSORTED, self.name)
            elif source.query or source.mode == "replace":
                inheriting.take_over(db, table, inheriting.UNSORTED, self.name, alike)
        return Matching(
            table,
            adds_up,
            removes_rows(source),
            staged.inputs[0].rows if source.key else None,
            has_new_identity,
            any(p.types_digest not in (None, now.types_digest) for p in earlier),
            is_upgraded,
            self.delivery.is_whole,
        )

    def _define_known(self, db: Connection, table: Table) -> None:
        """`known`: the source's rows in the ledger, less those in ranges that have not changed."""
        known = f"{self._own(table)} AND is_present"
        if found := self.delivery.comparison:
            for name, numbers in ("same_ranges", found.same), ("skipped_ranges", found.skipped):
                db.register(name, pa.table({"number": pa.array(list(numbers), pa.int64())}))
            known += f" AND row_place // {found.width} NOT IN (FROM same_ranges)"
        if not self.delivery.is_whole and (not found or found.skipped):
            # Of rows that were not read, only those matter that a new row may supersede.
            was_read = (
                f"row_place // {found.width} NOT IN (FROM skipped_ranges)" if found else "false"
            )
            keys = f"hash({', '.join(table.keys)})"
            known += f" AND ({was_read} OR {keys} IN (SELECT {keys} FROM arrived))"
        view(db, "known", known)

    def _judge_missing(self, db: Connection, table: Table) -> None:
        """Give the rows that the source no longer has the fate `removed` or `missing`."""
        if removes_rows(self.source):
            if not self._holds_loss(db, table):
                db.execute("UPDATE former SET fate = 'removed' WHERE fate IS NULL")
        elif self.source.query:
            db.execute("UPDATE former SET fate = 'missing' WHERE fate IS NULL AND is_present")

    def _holds_loss(self, db: Connection, table: Table) -> bool:
        """A broken query must not lift most of the rules, or empty any other table."""
        missing = scalar(db, "SELECT count(*) FROM former WHERE fate IS NULL")
        if self.accept or missing <= MOST_LOST:
            return False
        if kind_of(table) != "rule":
            others = scalar(db, f"SELECT count(*) FROM ({self._own(table)})") - missing
            if others or scalar(db, "SELECT EXISTS (FROM arrived)"):
                return False
        # A query may repeat a row, which is lost only with its last copy.
        [(had, lost)] = db.execute(f"""
            SELECT count(*), count(*) FILTER (is_lost) FROM (
                SELECT bool_and(row_id IN (SELECT row_id FROM former WHERE fate IS NULL)) AS is_lost
                FROM ({self._own(table)}) GROUP BY {", ".join(table.keys)}
            )""").fetchall()
        is_held = lost > MOST_LOST and 2 * lost > had
        if is_held:
            self.held.append(
                f"The source {self.name} has lost {lost:,} of its {had:,} rows of {table.name}. "
                "They stay in force."
            )
        return bool(is_held)

    def _note_rows_of_others(self, db: Connection, table: Table, rows: str) -> None:
        """Stored rows that no source delivered stay when this one drops its own copy of them."""
        ledger, same = ledger_of(table.name), equal(table.keys)
        if scalar(db, f"SELECT EXISTS (FROM {ledger} WHERE source_name = ?)", [BY_HAND]):
            db.execute(  # such as a block that the admin has lifted since
                f"""DELETE FROM {ledger} AS a WHERE source_name = ?
                AND NOT EXISTS (FROM {table.name} AS b WHERE {same})""",
                [BY_HAND],
            )
        if not added_column(self.source, table):
            db.execute(
                f"""INSERT INTO {ledger} BY NAME
                SELECT ? AS source_name, {", ".join(stored_columns(table))}
                FROM (FROM {table.name} AS a SEMI JOIN {rows} AS b ON {same}) AS a
                ANTI JOIN (FROM {ledger} WHERE source_name <> ?) AS b ON {same}""",
                [BY_HAND, inheriting.UNSORTED],
            )

    def _update_ledger(self, db: Connection, table: Table, relabels: bool) -> None:
        """For all but the new rows, which are recorded once they are stored."""
        ledger, same = ledger_of(table.name), equal(["row_order", *stored_columns(table)])
        outdated = "SELECT row_id FROM former WHERE fate NOT IN ('missing', 'unreadable')"
        if relabels:
            db.execute(f"""
                DELETE FROM {ledger} WHERE source_name = {literal(self.name)} AND is_present
                    AND rowid NOT IN (SELECT row_id FROM former)""")
        db.execute(f"""
            DELETE FROM {ledger} WHERE rowid IN ({outdated});
            UPDATE {ledger} SET is_present = false
            WHERE rowid IN (SELECT row_id FROM former WHERE fate = 'missing')""")
        self._record(db, table, "fresh WHERE fate = 'same'")
        if relabels:
            self._record(db, table, f"arrived AS a ANTI JOIN fresh AS b ON {same}")

    def _record(self, db: Connection, table: Table, rows: str) -> None:
        db.execute(
            f"""INSERT INTO {ledger_of(table.name)} BY NAME
            SELECT ? AS source_name, row_key, row_place, true AS is_present,
                {", ".join(stored_columns(table))}
            FROM {rows}""",
            [self.name],
        )

    def _merges_all(self, table: Table) -> bool:
        """Whether rows that were delivered before are merged too, which restores any that were
        changed in the warehouse. Old events are not, since an admin may have pruned them."""
        if added_column(self.source, table):
            return False
        restores = kind_of(table) != "event" or not self.source.since_column or self.restart
        return bool(self.source.files) or (self.delivery.is_whole and restores)

    def _copies(self, merges_all: bool) -> Copies:
        """Identical rows of a query are separate plays. Files may be exports that overlap."""
        return None if self.source.files else "most" if merges_all else "all"

    def _merge(self, db: Connection, arrivals: Arrivals, merges_all: bool, adds_up: bool) -> Counts:
        table, read = arrivals.table, scalar(db, f"SELECT count(*) FROM ({arrivals.rows})")
        rows = arrivals.rows
        if merges_all:
            return arrivals.merge(rows, self._copies(merges_all)) if read else Counts(0, 0, 0)
        if adds_up:
            rows = f"FROM ({rows}) WHERE row_order IN (SELECT row_order FROM new_rows)"
        else:
            cells = f"{', '.join(stored_columns(table))}, 0 AS source"
            rows = f"SELECT {cells}, row_order FROM new_rows"
            if self.source.key:  # several of the source's rows may make up one of the warehouse's
                keys = ", ".join(table.keys)
                rows += f"""
                    UNION ALL SELECT {cells}, -row_number() OVER (ORDER BY row_key DESC)
                    FROM ({self._own(table)} AND is_present) AS a SEMI JOIN (
                        SELECT {keys} FROM new_rows UNION ALL SELECT {keys} FROM withdrawn
                    ) AS b ON {equal(table.keys)}"""
            db.execute(f"CREATE OR REPLACE TEMP TABLE touched AS {rows}")
            rows = "FROM touched"
        if not scalar(db, f"SELECT EXISTS ({rows})"):
            return Counts(read, 0, 0)
        return arrivals.merge(rows, self._copies(merges_all))._replace(incoming=read)


def _with_withdrawals(
    db: Connection, table: Table, merged: Counts, fates: dict[str, int], size: int
) -> Counts:
    """To the importer an edited row is a new one. `size` is the table's before the fetch."""
    if not fates:
        return merged
    edited = min(fates.get("edited", 0), merged.incoming)
    new = scalar(db, "SELECT count(*) FROM new_rows") - edited
    added = max(0, min(new, merged.added, merged.incoming - edited))
    removed = size + added - scalar(db, f"SELECT count(*) FROM {table.name}")
    return Counts(merged.incoming, added, edited, max(0, removed))
