"""Tells which declared input tables a warehouse lacks. They are created with no migration.

`declared_inputs` lists the tables that were created in this way. It tells them from a user's own
tables, and it tells an older recsys that the warehouse has inputs that it would ignore.
"""

from recsys.data.inputs import INPUTS
from recsys.errors import RecsysError
from recsys.warehouse.database import Connection

MIGRATED = {
    *("users", "artists", "listens", "plays", "ratings", "trust_edges", "artist_tags"),
    *("artist_debuts", "artist_aliases", "user_groups", "group_blocks"),
    *("blocked_artists", "blocked_friends"),
}
"""The input tables that the first migrations create. A new input does not belong here."""

_HERE = "WHERE database_name = current_database() AND schema_name = 'main'"


def unknown_inputs(db: Connection) -> list[str]:
    """The input tables that a newer recsys has created."""
    return sorted(_created(db, _tables(db)) - INPUTS.keys())


def missing_inputs(db: Connection) -> list[str]:
    """The declared tables to create. Refuses to take over a table or a view of the user's own."""
    declared = [name for name in INPUTS if name not in MIGRATED]
    if not declared:
        return []
    present = _tables(db)
    created = _created(db, present)
    if not set(declared) <= created & present:
        views = db.execute(f"SELECT lower(view_name) FROM duckdb_views() {_HERE}").fetchall()
        present |= {name for (name,) in views}
    for name in declared:
        if name in present - created:
            raise RecsysError(
                f"The warehouse has a table or view `{name}` that recsys did not create, and this "
                f"version needs that name for an input. Rename yours in DuckDB, as in `ALTER TABLE "
                f"{name} RENAME TO my_{name}`, and try again. Nothing was changed."
            )
    return [name for name in declared if name not in present]


def _tables(db: Connection) -> set[str]:
    found = db.execute(f"SELECT lower(table_name) FROM duckdb_tables() {_HERE}").fetchall()
    return {name for (name,) in found}


def _created(db: Connection, tables: set[str]) -> set[str]:
    if "declared_inputs" not in tables:
        return set()
    return {name for (name,) in db.execute("SELECT table_name FROM declared_inputs").fetchall()}
