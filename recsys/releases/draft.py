"""Fills the tables of a new release from blocks of positions."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from recsys.bundled_files import named_sql
from recsys.data.ranked import RankedLists
from recsys.data.rows import TableRows
from recsys.data.sparse import Array, Matrix, from_counts, gather, row_of_entries
from recsys.releases.audits import (
    clear_blocked_details,
    count_faults,
    count_reference_faults,
    offer_audits,
    remove_rows,
)
from recsys.releases.manifest import Release
from recsys.releases.reference_tables import REFERENCE_TABLES, write_tables
from recsys.releases.release_file import create_tables, index_if_needed, tables_of
from recsys.releases.tables import WRITTEN_BACK, ResultTable
from recsys.warehouse.database import Connection, attach, run_named, scalar
from recsys.warehouse.history import now
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import Ids, Snapshot

ROW_GROUP = 122_880
ROWS_PER_INSERT = 16 * ROW_GROUP


class Draft:
    """Without `catalogue`, its reference tables stay empty."""

    def __init__(
        self,
        db: Connection,
        release: Release,
        snapshot: Snapshot,
        rules: RuleRows,
        tables: Mapping[str, ResultTable],
        catalogue: bool = True,
    ) -> None:
        self.db, self.manifest, self.snapshot, self.tables = db, release.manifest, snapshot, tables
        create_tables(db, tables.values())
        self.threads = int(scalar(db, "SELECT current_setting('threads')"))
        self.attached: dict[str, dict[str, ResultTable]] = {}
        rules.load_into(db)
        self._show_snapshot()
        if catalogue:
            self._write_reference_tables(rules)
        for name, table in REFERENCE_TABLES.items():
            db.execute(f"CREATE TABLE IF NOT EXISTS {name} ({table.definition})")

    def follow(self, catalog: str, path: Path) -> None:
        """Attach the live release: `kept` as it was computed, or `published` as readers see it."""
        attach(self.db, path, catalog)
        self.attached[catalog] = tables_of(self.db, catalog)

    def write(self, blocks: Iterable[TableRows], ids: Ids, owners: pa.Array | None = None) -> None:
        """Append lists, in the order of their owners. Only a few row groups are held at a time.

        `ids` are what the positions stand for, and `owners` the users whose lists they are.
        """
        waiting: dict[str, list[TableRows]] = {}
        for block in blocks:
            waiting.setdefault(block.table, []).append(block)
            if sum(len(each.lists.columns) for each in waiting[block.table]) >= ROWS_PER_INSERT:
                self._insert(block.table, self._rows(waiting.pop(block.table), ids, owners))
        for name, rest in waiting.items():
            self._insert(name, self._rows(rest, ids, owners))

    def carry_over(self, name: str) -> None:
        """Copy a table from the live release, less any row that is now seen or blocked."""
        table, kept = self.tables[name], self.attached["kept"].get(name)
        if not kept:
            return
        shared = ", ".join(column for column in table.columns if column in kept.columns)
        self.db.execute(f"INSERT INTO {name} BY NAME SELECT {shared} FROM kept.{name}")
        remove_rows(self.db, table, offer_audits(table).values())

    def read(self, name: str) -> Matrix:
        """A table of this draft as a matrix with its rows in rank order."""
        table = self.tables[name]
        found = self.db.sql(named_sql("release/read_lists").format(**table.names)).fetchnumpy()
        owners, members = (
            len(self.snapshot.ids.of(kind)) for kind in (table.owner_kind, table.member_kind)
        )
        return from_counts(
            np.bincount(found["row"], minlength=owners), found["column"], found["score"], members
        )

    def count(self, name: str, catalog: str = "results") -> int:
        return int(scalar(self.db, f"SELECT count(*) FROM {catalog}.{name}"))

    def depth(self, name: str, catalog: str) -> int:
        """The length of a table's longest list; 0 if it has no ranks."""
        sql = f"SELECT coalesce(max(rank), 0) FROM {catalog}.{name}"
        return int(scalar(self.db, sql)) if self.tables[name].ranked else 0

    def coverage(self, name: str, catalog: str, depth: int) -> tuple[int, int]:
        """How many lists a table has, and how many different members up to rank `depth`."""
        table = self.tables[name]
        within = f"rank <= {depth:d}" if depth else "true"
        found = run_named(self.db, "release/coverage", catalog=catalog, depth=within, **table.names)
        owners, members = found.fetchall()[0]
        return owners, members

    def faults(self, name: str) -> dict[str, int]:
        if name in REFERENCE_TABLES:
            return count_reference_faults(self.db, name)
        return count_faults(self.db, self.tables[name])

    def finish(self) -> None:
        if WRITTEN_BACK in self.tables:  # edges are inferred by a run, never by a refresh
            self.db.execute(f"UPDATE {WRITTEN_BACK} SET run_id = ?", [self.manifest.fitted_by])
        self.db.execute("CREATE TABLE release (run_id INTEGER, published_at TIMESTAMP)")
        self.db.execute("INSERT INTO release VALUES (?, ?)", [self.manifest.run_id, now()])
        for table in self.tables.values():
            clear_blocked_details(self.db, table)
        index_if_needed(self.db)

    def _rows(self, blocks: list[TableRows], ids: Ids, owners: pa.Array | None) -> pa.Table:
        table, top = self.tables[blocks[0].table], RankedLists.join(each.lists for each in blocks)
        columns = {table.score: top.scores} if table.score else {}
        if table.member_kind != "text":  # which is among the further columns
            columns[table.member] = _text(top.columns, ids.of(table.member_kind))
        if table.owner:
            columns[table.owner] = _text(top.owners(), ids.artists if owners is None else owners)
        if table.ranked:
            columns["rank"] = top.ranks()
        for column, (_, texts) in blocks[0].columns.items():
            codes = np.concatenate([block.columns[column].codes for block in blocks])
            columns[column] = _text(codes, ids.artists if texts is None else pa.array(texts))
        return pa.table(columns)

    def _insert(self, name: str, rows: pa.Table) -> None:
        """In one batch for each thread, since DuckDB reads the ids afresh for every batch."""
        self.db.register(
            "new_rows",
            pa.Table.from_batches(rows.to_batches(-(-len(rows) // self.threads) or 1), rows.schema),
        )
        self.db.execute(f"INSERT INTO {name} BY NAME FROM new_rows")
        self.db.unregister("new_rows")

    def _write_reference_tables(self, rules: RuleRows) -> None:
        write_tables(self.db, rules, list(REFERENCE_TABLES))
        ids, data = self.snapshot.artist_ids, self.snapshot.data
        self._insert("artists", pa.table({"artist_id": ids, "name": self.snapshot.artist_names}))
        if data.tags is not None:
            tags = {
                "artist_id": _text(row_of_entries(data.tags), ids),
                "tag": _text(data.tags.indices, pa.array(data.tag_names)),
                "weight": data.tags.data,
            }
            self._insert("artist_tags", pa.table(tags))

    def _show_snapshot(self) -> None:
        """Let the audits see the snapshot, straight from its arrays."""
        data = self.snapshot.data
        known = {"artist": data.seen, "user": data.acquainted}
        for kind, matrix in known.items():
            ids = self.snapshot.ids.of(kind)
            positions = np.arange(len(ids), dtype=np.int32)
            self.db.register(f"snapshot_{kind}s", pa.table({"id": ids, "position": positions}))
            lists = pa.LargeListArray.from_arrays(matrix.indptr.astype(np.int64), matrix.indices)
            self.db.register(
                f"snapshot_known_{kind}s", pa.table({"id": self.snapshot.user_ids, "known": lists})
            )


def _text(codes: Array, texts: pa.Array) -> pa.DictionaryArray:
    missing = codes < 0 if codes.min(initial=0) < 0 else None
    if len(texts) > len(codes) // 4:  # DuckDB reads all the texts, so give it only those in use
        used = np.zeros(len(texts) + 1, np.bool_)
        used[codes] = True
        codes, texts = gather(np.cumsum(used, dtype=np.int32) - 1, codes), texts.filter(used[:-1])
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=missing), texts, safe=False)
