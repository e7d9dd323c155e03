"""Takes the rows of the view `withdrawn` out of their table, once they are out of its ledger."""

from recsys.importing.merging import Arrivals, stored_columns
from recsys.sources.inheriting import UNSORTED
from recsys.sources.kinds import kind_of
from recsys.warehouse.database import Connection, literal, run_named
from recsys.warehouse.ledgers import BY_HAND, equal, ledger_of


def withdraw(db: Connection, arrivals: Arrivals, name: str, added_column: str | None) -> None:
    """What other sources, imports and admins gave stays. `name` is the source's."""
    table, ledger = arrivals.table, ledger_of(arrivals.table.name)
    keys, columns = ", ".join(table.keys), stored_columns(table)
    names = {"table": table.name, "ledger": ledger, "keys": keys, "same": equal(table.keys)}
    if added_column:
        run_named(db, "sources/withdraw_increments", count=added_column, **names)
    elif kind_of(table) == "event":
        run_named(db, "sources/withdraw_events", {"by_hand": BY_HAND}, **names)
    else:
        stored_keys = ", ".join(f"a.{key}" for key in table.keys)
        identical = f"({equal(columns)})"
        run_named(
            db, "sources/withdraw_states", stored_keys=stored_keys, identical=identical, **names
        )
        # The table has one row for each key, so that of another owner is put back.
        db.execute(f"""
            CREATE OR REPLACE TEMP TABLE shared AS
            SELECT {", ".join(columns)}, 0 AS source, a.rowid AS row_order
            FROM {ledger} AS a SEMI JOIN withdrawn AS b ON {names["same"]}
            WHERE source_name NOT IN ({literal(name)}, {literal(UNSORTED)})
            QUALIFY source_name = max(source_name) OVER (PARTITION BY {keys})""")
        if db.table("shared").limit(1).fetchall():
            arrivals.merge("FROM shared", None)
