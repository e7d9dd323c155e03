"""Hands rows in the ledgers to their right owner after a renaming, an upgrade or a restore."""

from collections.abc import Sequence

from recsys.config.connections import Source
from recsys.data.inputs import INPUTS
from recsys.importing import tables
from recsys.importing.merging import affects_rules, stored_columns
from recsys.importing.tables import Table
from recsys.warehouse.database import Connection, scalar
from recsys.warehouse.ledgers import equal, ledger_of, tables_with_ledgers

UNSORTED = "(before the ledger)"
"""The owner of the rows that a table had when its ledger was made by a migration."""

_DECLARED = {table.name: table for table in (*INPUTS.values(), *tables.TABLES.values())}


def filled_tables(db: Connection) -> list[Table]:
    """The tables that have a ledger."""
    return [_DECLARED[name] for name in tables_with_ledgers(db)]


def rename_owner(db: Connection, old: str, new: str) -> None:
    for table in tables_with_ledgers(db):
        db.execute(
            f"UPDATE {ledger_of(table)} SET source_name = ? WHERE source_name = ?", [new, old]
        )


def take_over(db: Connection, table: Table, old: str, new: str, on: Sequence[str]) -> float:
    """Take the rows of `old` that agree with a row of `arrived`. Returns what share those are."""
    ledger = ledger_of(table.name)
    present = f"SELECT count(*) FROM {ledger} WHERE source_name = ? AND is_present"
    had = scalar(db, present, [old])
    db.execute(
        f"""UPDATE {ledger} AS a SET source_name = ?
        WHERE source_name = ? AND EXISTS (FROM arrived AS b WHERE {equal(on)})""",
        [new, old],
    )
    return float(1 - scalar(db, present, [old]) / had) if had else 0


def take_all(db: Connection, table: Table, old: str, new: str) -> None:
    sql = f"UPDATE {ledger_of(table.name)} SET source_name = ? WHERE source_name = ?"
    db.execute(sql, [new, old])


def identify_artists(db: Connection, table: Table, name: str) -> None:
    """Earlier versions listed a row's artist as it was given, which may be by name."""
    db.execute(
        f"""UPDATE {ledger_of(table.name)} AS a SET artist_id = b.artist_id
        FROM (SELECT DISTINCT coalesce(artist_mbid, artist, artist_name) AS given, artist_id
            FROM gathered) AS b
        WHERE source_name = ? AND a.artist_id = given AND given <> b.artist_id
            AND given NOT IN (SELECT artist_id FROM gathered)""",
        [name],
    )


def drop_unsorted(db: Connection, sources: dict[str, Source]) -> None:
    """Once every source has taken its own, the rest are rows of imports and admins."""
    waiting = db.sql("SELECT source FROM fetched_sources WHERE settings_digest IS NULL").fetchall()
    fetched = {name for (name,) in db.sql("SELECT source FROM fetched_sources").fetchall()}
    if fetched >= sources.keys() and not any(name in sources for (name,) in waiting):
        for table in tables_with_ledgers(db):
            db.execute(f"DELETE FROM {ledger_of(table)} WHERE source_name = ?", [UNSORTED])


def keep_owners_of_rules(living: Connection, restored: str) -> None:
    """A restore keeps the rules made since the backup, and their sources can still lift them.

    `restored` is the name under which the backup is attached, with those rules already in it.
    """
    for table in filter(affects_rules, filled_tables(living)):
        ledger, columns = ledger_of(table.name), stored_columns(table)
        owners = living.sql(f"SELECT DISTINCT source_name FROM {ledger}").fetchall()
        kept = f"FROM {ledger} AS a SEMI JOIN {restored}.{table.name} AS b ON {equal(columns)}"
        living.execute(f"""
            CREATE TABLE IF NOT EXISTS {restored}.{ledger} AS FROM {ledger} LIMIT 0;
            INSERT INTO {restored}.{ledger} BY NAME FROM ({kept}) AS a
            ANTI JOIN {restored}.{ledger} AS b ON {equal(["source_name", *columns])}""")
        # The backup's checksums do not cover those rows, so the next fetch reads everything.
        living.execute(
            f"UPDATE {restored}.fetched_sources SET range_width = NULL WHERE source IN ?",
            [[name for (name,) in owners]],
        )
