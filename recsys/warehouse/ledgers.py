"""The ledgers, which say who delivered each row of an input table.

An input table that a source fills has a ledger, `delivered_TABLE`, made at its first fetch. It has
the table's own columns, so erasure finds a user's rows in it as in any other table, and these:

    source_name   the source that delivered the row, or `BY_HAND`
    row_key       a number made from the row's `key`, or else from its `since_column`
    row_place     where the row lies among the source's checksum ranges
    is_present    false once the source no longer has the row, though the warehouse keeps it
"""

from collections.abc import Sequence
from typing import Any

from recsys.data.inputs import INPUTS
from recsys.warehouse.database import Connection

BY_HAND = ""
"""The `source_name` of a row that an import or an admin gave, as well as some source."""
_PREFIX = "delivered_"


def ledger_of(table: str) -> str:
    return _PREFIX + table


def tables_with_ledgers(db: Connection) -> list[str]:
    found = db.execute(
        "SELECT table_name FROM duckdb_columns() WHERE database_name = current_database() "
        "AND schema_name = 'main' AND table_name ^@ ? AND column_name = 'row_place' ORDER BY 1",
        [_PREFIX],
    )
    return [name.removeprefix(_PREFIX) for (name,) in found.fetchall()]


def create_ledger(db: Connection, table: str, columns: Sequence[str]) -> None:
    db.execute(f"""
        CREATE TABLE IF NOT EXISTS {ledger_of(table)} AS
        SELECT NULL::VARCHAR AS source_name, NULL::BIGINT AS row_key, NULL::BIGINT AS row_place,
            NULL::BOOLEAN AS is_present, {", ".join(columns)}
        FROM {table} LIMIT 0""")


def equal(columns: Sequence[str], left: str = "a", right: str = "b") -> str:
    """SQL: two rows agree in these columns. Null equals null, as in a block for all users."""
    return " AND ".join(f"{left}.{name} IS NOT DISTINCT FROM {right}.{name}" for name in columns)


def claim(db: Connection, table: str, keys: Sequence[str], rows: str) -> None:
    """Note that an import or an admin gave `rows`, so that no source takes them away.

    Only rows that a source has delivered too need noting. `rows` is SQL for some of the table's
    columns.
    """
    if table in tables_with_ledgers(db):
        ledger, same = ledger_of(table), equal(keys)
        db.execute(f"""
            DELETE FROM {ledger} AS a USING ({rows}) AS b
            WHERE source_name = '{BY_HAND}' AND {same};
            INSERT INTO {ledger} BY NAME SELECT '{BY_HAND}' AS source_name, *
            FROM ({rows}) AS a SEMI JOIN {ledger} AS b ON {same}""")


def claim_stored(db: Connection, table: str, where: str, parameters: Any) -> None:
    """Note that an admin gave the table's rows that pass the SQL test `where`."""
    declared = INPUTS[table]
    columns = ", ".join(column.name for column in declared.stored)
    rows = f"SELECT DISTINCT {columns} FROM {table} WHERE {where}"
    db.execute(f"CREATE OR REPLACE TEMP TABLE claimed AS {rows}", parameters)
    claim(db, table, declared.keys, "FROM claimed")
    db.execute("DROP TABLE claimed")


def follow_moved_artists(db: Connection, moves: str) -> None:
    """Repeat in the ledgers what an import did to their tables: `moves` has old_id and new_id."""
    for table in tables_with_ledgers(db):
        if "artist_id" in db.table(table).columns:
            db.execute(f"""
                UPDATE {ledger_of(table)} SET artist_id = new_id FROM {moves}
                WHERE artist_id = old_id AND NOT EXISTS (FROM {table} WHERE artist_id = old_id)""")
