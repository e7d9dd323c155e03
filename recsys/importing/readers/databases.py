"""Reads the rows of a query from any database that SQLAlchemy can reach."""

import select
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from recsys.errors import InputError, RecsysError
from recsys.importing import limits
from recsys.importing.readers.typed_tables import cell_text, read_relation
from recsys.importing.workspace import Source, Workspace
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
    **dict.fromkeys((1009, 1014, 1015), ("to_json({})", "VARCHAR")),  # arrays of text
}
_POSTGRES_NUMERIC = 1700

Fetched = tuple[str, list[str], set[int]]
"""A relation with the rows, their headings, and the columns that were typed as numbers."""


def read_query(work: Workspace, database: Any, query: Any, carry: str | None) -> Source:
    """The column that `carry` names is staged unread, as `carried`."""
    url = parse_url(database) if isinstance(database, str | sa.URL) else database.engine.url
    failure = None
    try:
        with ExitStack() as opened:
            connection = _connect(database, opened)
            fetch = _copy_out if connection.dialect.driver == "psycopg" else _fetch
            relation, headings, numeric = fetch(work, connection, query)
    except (RecsysError, sa.exc.SQLAlchemyError, ValueError, TypeError) as error:
        failure = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    if failure:
        # Raised out here, so that no traceback carries the driver's own message.
        raise InputError(without_secrets(failure, url))
    source = read_relation(work, "the query", relation, [h if h != carry else "" for h in headings])
    numbers = {source.layout.cells.get(name) for name in ("play_count", "rating", "weight")}
    is_typed = source.has_typed_number or any(f"c{column}" in numbers for column in numeric)
    passed_on = {"carried": f"c{headings.index(carry)}"} if carry else {}
    unread = [f"c{c}" for c in range(len(headings)) if f"c{c}" not in source.layout.cells.values()]
    return replace(source, has_typed_number=is_typed, passed_on=passed_on, row_identity=unread)


def _connect(database: Any, opened: ExitStack) -> sa.Connection:
    if isinstance(database, sa.Connection):
        return database
    # Closing the connection rolls back: nothing is ever committed to the source.
    if isinstance(database, sa.Engine):
        return opened.enter_context(database.connect())
    connection = opened.enter_context(connect_to(locate(database, Path.cwd())))
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET TRANSACTION READ ONLY; SET LOCAL TimeZone = 'UTC'")
    return connection


def _fetch(work: Workspace, connection: sa.Connection, query: Any) -> Fetched:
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
    for rows in result.partitions(_BATCH_ROWS):
        batch = list(zip(*rows, strict=True))
        numeric -= {column for column, cells in enumerate(batch) if str in set(map(type, cells))}
        arrays = [pa.array(map(cell_text, cells), pa.string()) for cells in batch]
        work.db.register("batch", pa.table(arrays, names=names))
        work.db.execute(f"INSERT INTO {relation} FROM batch")
    return relation, headings, numeric


def _copy_out(work: Workspace, connection: sa.Connection, query: Any) -> Fetched:
    """PostgreSQL's COPY writes the rows as CSV, many times faster than a cursor hands them over."""
    import psycopg

    driver: Any = connection.connection.driver_connection
    cursor, path = psycopg.ClientCursor(driver), work.new_file()
    if not isinstance(query, str):
        compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
        query = cursor.mogrify(str(compiled), compiled.params)
    query = f"({query.strip().rstrip(';')}\n)"
    connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
    empty = f"SELECT * FROM {query} AS q LIMIT 0"
    fields: Any = connection.exec_driver_sql(
        empty, None, {"no_parameters": True}
    ).cursor.description
    headings, oids = [field.name for field in fields], [field.type_code for field in fields]
    limits.check_columns(len(headings))
    forms = {f"c{column}": _POSTGRES_TYPES.get(oid, _AS_TEXT) for column, oid in enumerate(oids)}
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
    return relation, headings, {c for c, oid in enumerate(oids) if oid == _POSTGRES_NUMERIC}
