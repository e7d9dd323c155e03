"""Reads the rows of a query from any database that SQLAlchemy can reach."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import sqlalchemy as sa

from recsys.errors import InputError
from recsys.importing.cell_text import cell_text
from recsys.importing.source import Source, Workspace
from recsys.importing.typed_tables import read_relation

_BATCH_ROWS = 50_000

Database = str | sa.URL | sa.Engine | sa.Connection
Query = str | sa.Executable


def read_query(work: Workspace, database: Database, query: Query) -> Source:
    url = _url(database) if isinstance(database, str | sa.URL) else database.engine.url
    relation = work.new_name()
    failure = None
    try:
        with ExitStack() as opened:
            connection = database
            if isinstance(connection, str | sa.URL):
                connection = sa.create_engine(url, poolclass=sa.NullPool)
            if isinstance(connection, sa.Engine):
                # Closing the connection rolls back: nothing is ever committed to the source.
                connection = opened.enter_context(connection.connect())
            connection.execution_options(stream_results=True, max_row_buffer=_BATCH_ROWS)
            if isinstance(query, str):
                result = connection.exec_driver_sql(query, None, {"no_parameters": True})
            else:
                result = connection.execute(query)
            headings, has_numbers = list(result.keys()), _copy(work, result, relation)
    except ImportError as error:
        failure = f"its driver is missing ({error}). For PostgreSQL: pip install '.[postgres]'"
    except (sa.exc.SQLAlchemyError, ValueError, TypeError) as error:
        failure = f"{str(getattr(error, 'orig', None) or error).strip()}\nCheck the URL and query"
    if failure:
        # Raised out here, so that no traceback carries the driver's own message.
        raise InputError(f"{_without_secrets(failure, url)}.")
    source = read_relation(work, "the query", relation, headings)
    return replace(source, has_typed_value=source.layout.cells.get("value") in has_numbers)


def _url(given: str | sa.URL) -> sa.URL:
    try:
        url = sa.make_url(given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.database if url.password else ''}":
        raise InputError(
            "the URL is not of the form dialect://user:password@host/database. In a password, "
            "write @ as %40 and / as %2F."
        )
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def _copy(work: Workspace, result: sa.CursorResult[Any], relation: str) -> set[str]:
    """Copy the rows as text, a batch at a time. Returns the columns that held typed numbers."""
    if not result.returns_rows:
        raise InputError("it returns no rows. Give a SELECT.")
    names = [f"c{column}" for column in range(len(result.keys()))]
    work.db.execute(f"CREATE TABLE {relation} ({', '.join(f'{n} VARCHAR' for n in names)})")
    texts: set[str] = set()
    for rows in result.partitions(_BATCH_ROWS):
        batch = dict(zip(names, zip(*rows, strict=True), strict=True))
        texts |= {name for name, cells in batch.items() if str in set(map(type, cells))}
        arrays = [pa.array(map(cell_text, cells), pa.string()) for cells in batch.values()]
        work.db.register("batch", pa.table(arrays, names=names))
        work.db.execute(f"INSERT INTO {relation} FROM batch")
    return set(names) - texts


def _without_secrets(message: str, url: sa.URL) -> str:
    secrets = [str(url.password or "")]
    for key, values in url.normalized_query.items():
        if any(word in key.lower() for word in ("pass", "pwd", "secret", "token", "odbc")):
            secrets += values
    for secret in filter(None, secrets):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message
