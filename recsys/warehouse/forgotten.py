"""Erased users: the salted hash by which they are recognised, and the deletion of their rows."""

from collections.abc import Sequence

import duckdb

from recsys.data.inputs import ids_query
from recsys.data.inputs.declaration import USER_COLUMNS
from recsys.warehouse.database import Connection, scalar
from recsys.warehouse.rewriting import parents_first, qualified
from recsys.warehouse.table_files import identifier


def count_forgotten(db: Connection) -> int:
    return int(scalar(db, "SELECT count(*) FROM forgotten_users"))


def forgotten_among(db: Connection, ids_query: str) -> list[str]:
    """Those of the user ids selected by `ids_query` that have been erased."""
    if not count_forgotten(db):
        return []
    # A warehouse that has taken over another's record of erasures has that one's salt too.
    found = db.execute(f"""
        SELECT DISTINCT id FROM (SELECT DISTINCT id FROM ({ids_query}) AS given(id)), erasure_salt
        WHERE sha256(salt || id) IN (SELECT id_hash FROM forgotten_users)
    """)
    return [user_id for (user_id,) in found.fetchall()]


def count_known(db: Connection, user_ids: Sequence[str]) -> int:
    """How many of these users any input mentions."""
    sql = f"""
        SELECT count(DISTINCT id) FROM ({ids_query("user")}) AS known(id)
        WHERE id IN (SELECT unnest(?::VARCHAR[]))
    """
    return int(scalar(db, sql, [list(user_ids)]))


def remember_forgotten(db: Connection, user_ids: Sequence[str]) -> None:
    """Record the users as erased. Their rows stay until `delete_forgotten`."""
    db.execute(
        """
        INSERT INTO forgotten_users
        SELECT DISTINCT sha256(salt || id) AS id_hash, timezone('UTC', now())
        FROM unnest(?::VARCHAR[]) AS given(id), erasure_salt
        WHERE id_hash NOT IN (SELECT f.id_hash FROM forgotten_users f)
        """,
        [list(user_ids)],
    )


def user_columns(db: Connection) -> list[tuple[str, str, str]]:
    """(name, table as SQL, ids as SQL) for each column of user ids, referring tables first."""
    columns = db.execute(
        "SELECT schema_name, table_name, column_name FROM duckdb_columns() "
        "WHERE database_name = current_database() AND lower(column_name) IN ?",
        [USER_COLUMNS],
    ).fetchall()
    return [
        (name, qualified(table), f"{identifier(column)}::VARCHAR")
        for table in reversed(parents_first(db))
        for schema, name, column in columns
        if (schema, name) == table
    ]


def all_user_ids(db: Connection) -> str:
    """SQL for every user id in any table, whoever made the table."""
    return " UNION ".join(f"SELECT {ids} FROM {table}" for _, table, ids in user_columns(db))


def delete_forgotten(db: Connection) -> list[str]:
    """Delete every row that mentions a forgotten user. Returns the tables where that failed.

    Each table has a transaction of its own: DuckDB checks foreign keys against committed rows.
    """
    user_ids, left = forgotten_among(db, all_user_ids(db)), []
    for name, table, ids in user_columns(db) if user_ids else ():
        sql = f"DELETE FROM {table} WHERE {ids} IN (SELECT unnest(?::VARCHAR[]))"
        try:
            if lost := scalar(db, sql, [user_ids]):
                db.execute("INSERT INTO erased_rows VALUES (?, ?)", [name, lost])
        except duckdb.ConstraintException:
            left.append(f"the warehouse's table {name}, whose rows a foreign key refers to")
    return left


def erased_rows(db: Connection) -> dict[str, int]:
    """How many rows each table has ever lost to erasure, which the gate must not count as loss."""
    return dict(
        db.execute("SELECT table_name, sum(row_count) FROM erased_rows GROUP BY 1").fetchall()
    )
