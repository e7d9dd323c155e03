"""Connects to other systems' databases, and turns their failures into messages without secrets."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from recsys.config.urls import SECRET_KEY, Url
from recsys.errors import InputError, RecsysError

# A server that has vanished is noticed within a minute. The URL's own parameters win.
_LIBPQ_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "application_name": "recsys",
}


def parse_url(given: str | sa.URL) -> sa.URL:
    try:
        url = sa.make_url(given.secret if isinstance(given, Url) else given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.database if url.password else ''}":
        raise InputError(
            "the URL is not of the form dialect://user:password@host/database. In a password, "
            "write @ as %40 and / as %2F."
        )
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def without_secrets(message: str, url: sa.URL) -> str:
    """A driver's message, less the password and the secret parameters of its URL."""
    secrets = [str(url.password or "")]
    for key, values in url.normalized_query.items():
        if re.fullmatch(SECRET_KEY, key, re.IGNORECASE):
            secrets += values
    for secret in filter(None, secrets):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message


def locate(given: str, folder: Path) -> sa.URL:
    """The URL to connect to. A SQLite file is relative to `folder`."""
    url = parse_url(given)
    if url.get_backend_name() == "postgresql":
        query = {**_LIBPQ_DEFAULTS, **url.query, "client_encoding": "utf8"}
        return url.set(drivername="postgresql+psycopg", query=query)
    if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
        return url.set(database=str(folder / Path(url.database).expanduser()))
    return url


@contextmanager
def connect_to(url: sa.URL) -> Iterator[sa.Connection]:
    """Whatever is not committed is rolled back."""
    failures: tuple[type[Exception], ...] = (sa.exc.SQLAlchemyError,)
    # Prepared statements do not survive a pooler that shares sessions between transactions.
    arguments = {"prepare_threshold": None} if url.get_backend_name() == "postgresql" else {}
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=arguments)
        failures += (engine.dialect.loaded_dbapi.Error,)  # COPY bypasses SQLAlchemy
        with engine.connect() as connection:
            yield connection
        return
    except ImportError as error:
        failure = f"its driver is missing ({error}). For PostgreSQL: pip install '.[postgres]'"
    except failures as error:
        # Later lines can quote a row, and so a user's id.
        failure = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    # Raised out here, so that no traceback carries the driver's own message.
    raise RecsysError(f"{without_secrets(failure, url).rstrip('.')}.")
