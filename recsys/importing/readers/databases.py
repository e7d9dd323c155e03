"""Reads the rows of a query from any database that SQLAlchemy can reach."""

import select
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import pyarrow as pa
import sqlalchemy as sa

from recsys.errors import InputError, RecsysError
from recsys.importing import limits
from recsys.importing.readers.typed_tables import cell_text, read_relation
from recsys.importing.workspace import RawTable, Workspace
from recsys.warehouse.database import literal
from recsys.warehouse.remote import connect_to, locate, parse_url, without_secrets

_BATCH_ROWS = 50_000
# By type OID: how PostgreSQL is to write a column, and the type that DuckDB reads it as.
_AS_TEXT = "{}", "VARCHAR"
_POSTGRES_TYPES = {
    17: ("encode({}, 'escape')", "VARCHAR"),
    700: ("{}", "FLOAT"),
    701: ("{}", "DOUBLE"),
    1042: ("{}::text", "VARCHAR"),  # char(n), which the cast rids of its padding
    1700: ("trim_scale({})", "VARCHAR"),
}
_AS_JSON = "to_json({})", "VARCHAR"
_POSTGRES_NUMERIC = 1700
_MYSQL_TIMESTAMP, _MYSQL_FIXED_STRING = 7, 254
_IN_UTC = "recsys_in_utc"
"""Marks a connection whose session we set up. One that the caller gives is left as it is."""

# One snapshot, in which nothing can be written, and times are in UTC.
_MYSQL_SESSION = (
    "SET time_zone = '+00:00'",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "START TRANSACTION READ ONLY",
)
_SESSIONS = {
    "postgresql": (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL TimeZone = 'UTC';"
        "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3;"
        "SET LOCAL idle_in_transaction_session_timeout = 0",
    ),
    "mysql": _MYSQL_SESSION,
    "mariadb": _MYSQL_SESSION,
    "sqlite": ("BEGIN",),
}


class QueryRows(NamedTuple):
    """A query's result, copied into the workspace."""

    relation: str
    headings: list[str]
    numeric: set[int]
    """The columns that were typed as numbers."""


def read_query(work: Workspace, database: Any, query: Any) -> RawTable:
    with reading(database) as connection:
        rows = copy_rows(work, connection, query)
    return read_rows(work, rows)


@contextmanager
def reading(database: Any) -> Iterator[sa.Connection]:
    """A connection to a URL or engine, whose failures are told without the URL's secrets."""
    url = parse_url(database) if isinstance(database, str | sa.URL) else database.engine.url
    try:
        with ExitStack() as opened:
            yield _connect(database, opened)
        return
    except (RecsysError, sa.exc.SQLAlchemyError, ValueError, TypeError) as error:
        failure = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    # Raised out here, so that no traceback carries the driver's own message.
    raise InputError(without_secrets(failure, url)) from None


def copy_rows(work: Workspace, connection: sa.Connection, query: Any) -> QueryRows:
    copy = _copy_out if connection.dialect.driver == "psycopg" else _fetch
    return copy(work, connection, query)


def read_rows(work: Workspace, rows: QueryRows) -> RawTable:
    source = read_relation(work, "the query", rows.relation, rows.headings)
    numbers = {source.layout.cells.get(name) for name in ("play_count", "rating", "weight")}
    is_typed = source.has_typed_number or any(f"c{column}" in numbers for column in rows.numeric)
    cells = [f"c{column}" for column in range(len(rows.headings))]
    unread = [cell for cell in cells if cell not in source.layout.cells.values()]
    return replace(source, has_typed_number=is_typed, row_identity=unread)


def run_sql(connection: sa.Connection, sql: str) -> sa.CursorResult[*tuple[Any, ...]]:
    """Without parameters, so that a % or a : in the user's query is left alone."""
    return connection.exec_driver_sql(sql, None, {"no_parameters": True})


def _connect(database: Any, opened: ExitStack) -> sa.Connection:
    if isinstance(database, sa.Connection):
        return database
    # Closing the connection rolls back: nothing is ever committed to the source.
    if isinstance(database, sa.Engine):
        return opened.enter_context(database.connect())
    connection = opened.enter_context(connect_to(locate(database, Path.cwd())))
    for statement in _SESSIONS.get(connection.dialect.name, ()):
        connection.exec_driver_sql(statement)
    connection.info[_IN_UTC] = True
    return connection


def _fetch(work: Workspace, connection: sa.Connection, query: Any) -> QueryRows:
    streaming: dict[str, Any] = {"stream_results": True, "max_row_buffer": _BATCH_ROWS}
    if isinstance(query, str):
        result = connection.exec_driver_sql(query, None, {"no_parameters": True, **streaming})
    else:
        result = connection.execute(query, execution_options=streaming)
    if not result.returns_rows:
        raise InputError("it returns no rows. Give a SELECT.")
    headings, relation = list(result.keys()), work.new_name()
    limits.check_columns(len(headings))
    names, numeric = [f"c{c}" for c in range(len(headings))], set(range(len(headings)))
    work.db.execute(f"CREATE TABLE {relation} ({', '.join(f'{n} VARCHAR' for n in names)})")
    writers = {}
    if connection.dialect.name in ("mysql", "mariadb"):
        by_type = {_MYSQL_FIXED_STRING: _fixed_string_text}
        if connection.info.get(_IN_UTC):
            by_type[_MYSQL_TIMESTAMP] = _utc_text
        fields: Any = result.cursor.description
        writers = {column: by_type.get(field[1]) for column, field in enumerate(fields)}
    for rows in result.partitions(_BATCH_ROWS):
        batch = list(zip(*rows, strict=True))
        numeric -= {column for column, cells in enumerate(batch) if str in set(map(type, cells))}
        arrays = [
            pa.array(map(writers.get(column) or cell_text, cells), pa.string())
            for column, cells in enumerate(batch)
        ]
        work.db.register("batch", pa.table(arrays, names=names))
        work.db.execute(f"INSERT INTO {relation} FROM batch")
    return QueryRows(relation, headings, numeric)


def _fixed_string_text(value: object) -> str | None:
    """MySQL has no type for UUIDs, so apps keep them in BINARY(16)."""
    if isinstance(value, bytes) and len(value) == 16:
        return str(UUID(bytes=value))
    return cell_text(value)


def _utc_text(value: object) -> str | None:
    """With its zone, so that an option for the zone of other times does not shift it."""
    return f"{value.isoformat()}Z" if isinstance(value, datetime) else cell_text(value)


def _copy_out(work: Workspace, connection: sa.Connection, query: Any) -> QueryRows:
    """PostgreSQL's COPY writes the rows as CSV, many times faster than a cursor hands them over."""
    import psycopg

    driver: Any = connection.connection.driver_connection
    cursor, path = psycopg.ClientCursor(driver), work.new_file()
    if not isinstance(query, str):
        compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
        query = cursor.mogrify(str(compiled), compiled.params)
    query = f"({query.strip().rstrip(';')}\n)"
    connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
    fields: Any = run_sql(connection, f"SELECT * FROM {query} AS q LIMIT 0").cursor.description
    headings, oids = [field.name for field in fields], [field.type_code for field in fields]
    limits.check_columns(len(headings))
    arrays = run_sql(connection, "SELECT oid FROM pg_catalog.pg_type WHERE typcategory = 'A'")
    types = _POSTGRES_TYPES | dict.fromkeys(arrays.scalars(), _AS_JSON)
    forms = {f"c{column}": types.get(oid, _AS_TEXT) for column, oid in enumerate(oids)}
    cells = ", ".join(written.format(name) for name, (written, _) in forms.items())
    copy = f"""COPY (SELECT {cells} FROM {query} AS q({", ".join(forms)}))
        TO STDOUT (FORMAT csv, ENCODING 'UTF8')"""
    try:
        with cursor.copy(copy), path.open("wb", 1 << 20) as file:
            # Taking rows straight from libpq spares psycopg's overhead on each.
            take, write = driver.pgconn.get_copy_data, file.write
            while (row := take(1))[0] >= 0:
                if row[0]:
                    write(row[1])
                else:
                    select.select([driver.pgconn.socket], [], [], 1)
                    driver.pgconn.consume_input()
            for result in list(iter(driver.pgconn.get_result, None)):
                if result.status != psycopg.pq.ExecStatus.COMMAND_OK:
                    raise ValueError(result.get_error_message())
    except psycopg.Error as error:
        raise ValueError(error) from None
    kinds = {name: kind for name, (_, kind) in forms.items()}
    # By default a thread's buffer is 16 times the longest line.
    relation = f"""read_csv({literal(path)}, auto_detect = false, header = false, delim = ',',
        quote = '"', escape = '"', new_line = '\\n', max_line_size = {limits.JSON_RECORD_BYTES},
        buffer_size = {2 * limits.JSON_RECORD_BYTES}, columns = {kinds},
        hive_partitioning = false)"""
    numeric = {column for column, oid in enumerate(oids) if oid == _POSTGRES_NUMERIC}
    return QueryRows(relation, headings, numeric)
