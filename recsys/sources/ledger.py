"""Counts each play and each increment once, however often a query returns it.

Fetches overlap, so as to lose no late row. That is harmless where a row replaces the stored one.
Rows that add up are listed in `fetched_rows` as they arrive, and left out when they come again.
"""

import pyarrow as pa

from recsys.importing.merging import StagedImport
from recsys.importing.summary import ImportSummary
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.forgotten import forgotten_among

CARRIED = "recsys_since"
"""The column that takes each row's value of `since_column` through the importer."""
SLICE_ROWS = 2_000_000
"""Rows are compared with the ledger so many at a time, which bounds the memory."""


def apply_once(db: Connection, name: str, staged: StagedImport) -> ImportSummary:
    erased = forgotten_among(db, f"SELECT user_id FROM ({staged.rows})")
    db.register("erased_ids", pa.table({"id": pa.array(erased, pa.string())}))
    run_named(db, "sources/fetched_now", rows=staged.rows)
    unseen = None
    if scalar(db, "SELECT EXISTS (FROM fetched_rows WHERE source = ?)", [name]):
        _find_unseen(db, name, staged.summary.read)
        unseen = "position IN (FROM unseen)"
    db.execute(
        f"""
        INSERT INTO fetched_rows SELECT ?, since, user_id, artist, play_count, played_at
        FROM fetched_now WHERE {unseen or "true"}
        """,
        [name],
    )
    if unseen:
        return staged.apply(db, where=f"{unseen} OR user_id IN (FROM erased_ids)", copies="all")
    # The plays of a first fetch may have been imported by hand before.
    return staged.apply(db, where="true", copies="most")


def _find_unseen(db: Connection, name: str, fetched: int) -> None:
    # IS TRUE stops DuckDB from turning the join round, and holding the whole ledger in memory.
    among_fetched = "(hash(since) IN (SELECT hash(since) FROM fetched_now)) IS TRUE"
    relevant = among_fetched if fetched <= SLICE_ROWS else "true"
    run_named(db, "sources/row_hashes", [name], relevant=relevant)
    db.execute("CREATE OR REPLACE TEMP TABLE unseen (position BIGINT)")
    slices = scalar(db, "SELECT count(*) FROM row_hashes") // SLICE_ROWS + 1
    for number in range(slices):
        run_named(db, "sources/unseen", [number, slices])
    db.execute("DROP TABLE row_hashes")
