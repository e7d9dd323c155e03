"""Removes forgotten users from every file, by rewriting it: a DELETE leaves the bytes in place."""

import shutil
from pathlib import Path

import pyarrow as pa

from recsys.config import Config
from recsys.releases.artifacts import ARTIFACT_SUFFIX, Artifact
from recsys.releases.release_file import (
    create_tables,
    index_if_needed,
    reading,
    table_names,
    tables_of,
    writing,
)
from recsys.releases.store import Release
from recsys.releases.tables import ResultTable
from recsys.warehouse.database import Connection, attach, literal, run_named, scalar, transaction
from recsys.warehouse.files import replacing, share_like_warehouse, share_results
from recsys.warehouse.forgotten import forgotten_among
from recsys.warehouse.table_files import identifier

USER_COLUMNS = """
    SELECT schema_name, table_name, column_name FROM duckdb_columns()
    SEMI JOIN duckdb_tables() USING (table_oid)
    WHERE database_name = current_database() AND column_name IN ('user_id', 'friend_id')
"""


def _user_columns(db: Connection) -> list[tuple[str, str, str]]:
    """(name, table as SQL, ids as SQL) for each column of user ids, in anyone's tables."""
    found = db.execute(USER_COLUMNS).fetchall()
    return [
        (table, f"{identifier(schema)}.{identifier(table)}", f"{column}::VARCHAR")
        for schema, table, column in found
    ]


def _all_user_ids(db: Connection) -> str:
    return " UNION ".join(f"SELECT {ids} FROM {table}" for _, table, ids in _user_columns(db))


def delete_from_warehouse(warehouse: Connection) -> dict[str, int]:
    """Delete every row that mentions a forgotten user. Returns how many each table lost."""
    user_ids = forgotten_among(warehouse, _all_user_ids(warehouse))
    lost: dict[str, int] = {}
    with transaction(warehouse):
        for name, table, ids in _user_columns(warehouse):
            sql = f"DELETE FROM {table} WHERE {ids} IN (SELECT unnest(?::VARCHAR[]))"
            lost[name] = lost.get(name, 0) + scalar(warehouse, sql, [user_ids])
    return lost


def rewrite_warehouse(config: Config, warehouse: Connection) -> None:
    """Replace the file with a fresh copy. The connection must not be written to afterwards."""
    warehouse.execute("CHECKPOINT")
    name = identifier(scalar(warehouse, "SELECT current_database()"))
    with replacing(config.warehouse) as draft:
        attach(warehouse, draft, "rewritten", "READ_WRITE")
        warehouse.execute(f"COPY FROM DATABASE {name} TO rewritten")
        warehouse.execute("CHECKPOINT rewritten; DETACH rewritten")
        share_like_warehouse(config, draft)
    shutil.rmtree(f"{config.warehouse}.tmp", ignore_errors=True)  # what a killed query spilled


def erase_from_release(config: Config, warehouse: Connection, release: Release) -> None:
    erase_from_results(config, warehouse, release.results)
    for path in release.folder.glob(f"*{ARTIFACT_SUFFIX}"):
        bundle = Artifact.load(path)
        if user_ids := _forgotten(warehouse, pa.table({"id": bundle.user_ids})):
            with replacing(path) as draft:
                bundle.without_users(user_ids).save(draft)
                share_like_warehouse(config, draft)


def erase_from_results(config: Config, warehouse: Connection, path: Path) -> None:
    with reading(path) as db:
        user_ids = _forgotten(warehouse, db.sql(_all_user_ids(db)).to_arrow_table())
    if not user_ids:
        return
    with replacing(path) as draft:
        with writing(draft, config.settings.compute) as db:
            attach(db, path, "old")
            tables = tables_of(db, "old")
            id_bytes = scalar(db, "SELECT avg(strlen(artist_id)) FROM old.artists") or 0
            create_tables(db, tables.values(), id_bytes)
            for name in table_names(db, "old"):
                _copy_without(db, name, tables.get(name), user_ids)
            index_if_needed(db)
        share_results(config, draft)


def _copy_without(
    db: Connection, name: str, table: ResultTable | None, user_ids: list[str]
) -> None:
    if not table:
        db.execute(f"CREATE TABLE {name} AS FROM old.{name} LIMIT 0")
    columns = [column for column in db.table(name).columns if column in ("user_id", "friend_id")]
    # A list, not a subquery: a join would not keep the rows in their order.
    gone = ", ".join(map(literal, user_ids))
    stays = " AND ".join([f"{column} NOT IN ({gone})" for column in columns] or ["true"])
    db.execute(f"INSERT INTO {name} BY NAME FROM old.{name} WHERE {stays}")
    if table and table.ranked and table.member in columns:
        db.execute(
            f"CREATE OR REPLACE TEMP TABLE removed AS SELECT user_id AS owner_id FROM old.{name} "
            f"WHERE NOT ({stays})"
        )
        run_named(db, "release/close_ranks", **table.names)


def _forgotten(warehouse: Connection, ids: pa.Table) -> list[str]:
    warehouse.register("stored_ids", ids)
    try:
        return forgotten_among(warehouse, "FROM stored_ids")
    finally:
        warehouse.unregister("stored_ids")
