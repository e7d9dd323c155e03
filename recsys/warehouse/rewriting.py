"""Copies the warehouse into a fresh file, which holds none of the bytes of deleted rows."""

import shutil
from graphlib import TopologicalSorter
from pathlib import Path

import duckdb

from recsys.config import Config
from recsys.warehouse.database import PORTABLE, Connection, attach, scalar
from recsys.warehouse.files import replacing
from recsys.warehouse.permissions import share_like_warehouse
from recsys.warehouse.table_files import identifier

Table = tuple[str, str]
"""A schema and a table name."""


def is_portable(db: Connection) -> bool:
    """Whether DuckDB 1.4 can open the file."""
    tags = scalar(
        db, "SELECT tags FROM duckdb_databases() WHERE database_name = current_database()"
    )
    return tags["storage_version"] < "v1.5"  # type: ignore[no-any-return]


def parents_first(db: Connection) -> list[Table]:
    """Every table, each after those that its foreign keys refer to."""
    here = "WHERE database_name = current_database()"
    tables = db.execute(f"SELECT schema_name, table_name FROM duckdb_tables() {here}").fetchall()
    named = {(schema, name.lower()): (schema, name) for schema, name in tables}
    order = TopologicalSorter[Table](dict.fromkeys(named.values(), ()))
    for schema, child, parent in db.execute(
        f"SELECT schema_name, table_name, lower(referenced_table) FROM duckdb_constraints() {here} "
        "AND constraint_type = 'FOREIGN KEY' AND lower(referenced_table) <> lower(table_name)"
    ).fetchall():
        order.add((schema, child), named[schema, parent])
    return list(order.static_order())


def qualified(table: Table) -> str:
    return ".".join(map(identifier, table))


def rewrite_warehouse(config: Config, db: Connection, portable: bool) -> None:
    """Replace the file with a fresh copy. The connection must not be used afterwards."""
    db.execute("CHECKPOINT")
    with replacing(config.warehouse) as draft:
        _copy(db, draft, PORTABLE if portable else "STORAGE_VERSION 'latest'")
        share_like_warehouse(config, draft)
    for path in config.warehouse, config.warehouse.resolve():
        shutil.rmtree(f"{path}.tmp", ignore_errors=True)  # what a killed query spilled


def _copy(db: Connection, target: Path, options: str) -> None:
    source = identifier(scalar(db, "SELECT current_database()"))
    attach(db, target, "rewritten", options)
    db.execute("SET preserve_insertion_order = true")  # it decides which feedback holds
    try:
        # Copying the rows as well, DuckDB would fill a table before the one that it refers to.
        db.execute(f"COPY FROM DATABASE {source} TO rewritten (SCHEMA)")
        for table in parents_first(db):
            _copy_rows(db, source, table)
        db.execute("CHECKPOINT rewritten")
    finally:
        db.execute("DETACH DATABASE IF EXISTS rewritten")


def _copy_rows(db: Connection, source: str, table: Table) -> None:
    described = db.execute(
        "SELECT column_name FROM information_schema.columns WHERE table_catalog = "
        "current_database() AND (table_schema, table_name) = (?, ?) "
        "AND is_generated IS DISTINCT FROM 'ALWAYS' ORDER BY ordinal_position",
        table,
    ).fetchall()
    columns = ", ".join(identifier(name) for (name,) in described)
    old, new = f"{source}.{qualified(table)}", f"rewritten.{qualified(table)}"
    insert = f"INSERT INTO {new} ({columns}) SELECT {columns} FROM {old}"
    try:
        db.execute(insert)
    except duckdb.ConstraintException:
        # A table that refers to itself takes a row only once the row's parent is in.
        for (row,) in db.execute(f"SELECT rowid FROM {old} ORDER BY rowid").fetchall():
            db.execute(f"{insert} WHERE rowid = {row:d}")
