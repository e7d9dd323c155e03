"""Matches the rows that arrived with those in the ledger, and gives each that differs a fate.

It reads the views `arrived` and `known`, and leaves two temporary tables: `fresh`, the rows that
arrived and are not in the ledger, and `former`, the ledger's rows that did not arrive. Their fates:

    same         one row on both sides, with another `row_key` or place
    edited       the former values must be taken out of the warehouse
    superseded   a fresh row has the same key in the warehouse, and is merged over it
    unreadable   the source still has the row, but it was set aside

A fresh row without a fate is new. A former one is missing from the source.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from recsys.importing.merging import stored_columns
from recsys.importing.tables import Table
from recsys.sources.kinds import time_keys
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.ledgers import equal


@dataclass(frozen=True)
class Matching:
    table: Table
    adds_up: bool
    """Whether each row counts by itself, as events and increments do."""
    removes: bool
    keyed_rows: str | None
    """With a `key`: SQL for the `row_key` and `verdict` of every row that was read."""
    has_new_identity: bool
    """Whether the ledger's `row_key` was made of other columns than it is now."""
    has_new_types: bool
    is_upgraded: bool
    """Whether the source was last fetched by a version that kept no ledgers."""
    is_whole: bool
    """Whether all the source's rows have arrived."""

    @property
    def relabels(self) -> bool:
        """Whether even the rows that match need a new `row_key` or place in the ledger."""
        return self.is_whole and (self.has_new_identity or self.is_upgraded)

    def run(self, db: Connection, absent: str) -> None:
        """`absent` is SQL for the ledger's rows that earlier fetches already found missing."""
        table, columns = self.table, stored_columns(self.table)
        labels = ["row_key", "row_place"]
        if self.relabels:
            labels = [] if self.has_new_identity else ["row_key"]
        compared = ", ".join([*labels, *columns])
        run_named(db, "sources/differences", columns=", ".join(columns), compared=compared)
        returning = equal(columns if self.adds_up else table.keys)
        if self.removes or scalar(db, "SELECT count(*) FROM fresh"):
            wanted = "" if self.removes else f"SEMI JOIN fresh AS b ON {returning}"
            db.execute(f"""
                INSERT INTO former BY NAME
                SELECT row_id, row_key, row_place, is_present, {", ".join(columns)}
                FROM ({absent}) AS a {wanted}""")
        if not scalar(db, "SELECT count(*) FROM former"):
            return
        self._find_same(db)
        if self.keyed_rows and not self.has_new_identity:
            self._find_edits_by_key(db)
        elif self.adds_up:
            self._find_edits_without_key(db)
        if not self.adds_up:
            db.execute(f"""
                UPDATE former AS a SET fate = '{"edited" if self.removes else "superseded"}'
                WHERE fate IS NULL AND EXISTS (FROM fresh AS b WHERE {equal(table.keys)})""")

    def _find_same(self, db: Connection) -> None:
        columns = stored_columns(self.table)
        if not self.has_new_identity:
            self._pair(db, "same", ["row_key", *columns])
        if self.has_new_identity or self.has_new_types:
            self._pair(db, "same", columns, "is_present")
        if times := time_keys(self.table):  # one event, whatever its id is now
            self._pair(db, "same", columns, f"{times[0]} IS NOT NULL")

    def _find_edits_by_key(self, db: Connection) -> None:
        """A row may also have been edited into one that is left out, such as a skip."""
        for fate, test in ("edited", "IS NOT TRUE"), ("unreadable", "IS TRUE"):
            db.execute(f"""
                UPDATE former SET fate = '{fate}' WHERE fate IS NULL AND is_present AND row_key IN
                    (SELECT row_key FROM {self.keyed_rows} WHERE (verdict ^@ 'bad') {test})""")

    def _find_edits_without_key(self, db: Connection) -> None:
        """An id may have been used again, so only a row that is much the same is an edited one."""
        table, times = self.table, time_keys(self.table)
        row_key = [] if self.has_new_identity else ["row_key"]
        has_row_key = "is_present AND row_key IS NOT NULL"
        if times:
            others = [name for name in table.keys if name != "artist_id"]
            self._pair(db, "edited", [*row_key, *others], f"is_present AND {times[0]} IS NOT NULL")
        elif row_key:
            self._pair(db, "edited", [*row_key, *table.keys], has_row_key)
        # A new type can change how ids or times read. Earlier versions ignored every edit.
        if self.has_new_types and times:
            self._pair(db, "edited", [k for k in table.keys if k not in times], "is_present")
        if row_key and (self.has_new_types or self.is_upgraded):
            self._pair(db, "edited", [*row_key, table.keys[0]], has_row_key)
        if row_key and self.has_new_types:
            self._pair(db, "edited", row_key, has_row_key)

    def _pair(self, db: Connection, fate: str, on: Sequence[str], where: str = "true") -> None:
        names = {"on": ", ".join(on), "columns": ", ".join(stored_columns(self.table))}
        run_named(db, "sources/pair", fate=fate, same=equal(on), where=where, **names)
