"""Connects to other systems' databases, and turns their failures into messages without secrets."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, unquote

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
_LIBPQ_HOSTS = re.compile(
    r"(postgres[\w+]*://(?:[^@/]*@)?)([^@/?]*[,%][^@/?]*)([/?].*)?", re.DOTALL
)
_HOST_AND_PORT = re.compile(r"(?:\[(.*)\]|([^:]*))(?::(\d*))?")


def parse_url(given: str | sa.URL) -> sa.URL:
    try:
        url = _make_url(given.secret if isinstance(given, Url) else given)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.database if url.password else ''}":
        raise InputError(
            "the URL is not of the form dialect://user:password@host/database. In a password, "
            "write @ as %40 and / as %2F."
        )
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def _make_url(given: str | sa.URL) -> sa.URL:
    """libpq allows several hosts, or an encoded socket folder, where SQLAlchemy takes one host.

    They are moved to the parameters `host` and `port`, which both understand.
    """
    found = _LIBPQ_HOSTS.fullmatch(given) if isinstance(given, str) else None
    if not found:
        return sa.make_url(given)
    hosts, ports = [], []
    for address in found[2].split(","):
        if not (parts := _HOST_AND_PORT.fullmatch(address)):
            raise ValueError("not a host and a port")
        hosts.append(unquote(parts[1] or parts[2]))
        ports.append(parts[3] or "")
    url = sa.make_url(found[1] + (found[3] or ""))
    moved = {"host": ",".join(hosts)} | ({"port": ",".join(ports)} if any(ports) else {})
    return url.set(query={**moved, **url.query})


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
        hosts, port = query.get("host"), query.get("port", str(url.port or ""))
        if isinstance(hosts, str) and isinstance(port, str) and "," in hosts and "," not in port:
            query["port"] = ",".join([port] * len(hosts.split(",")))  # SQLAlchemy wants one each
        return url.set(drivername="postgresql+psycopg", query=query)
    if url.drivername in ("mysql", "mariadb") and not find_spec("MySQLdb"):
        return url.set(drivername=f"{url.drivername}+pymysql")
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
        failure = f"its driver is missing ({error}). Try pip install '.[postgres]' or '.[mysql]'"
    except failures as error:
        # Later lines can quote a row, and so a user's id.
        failure = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    # Raised out here, so that no traceback carries the driver's own message.
    raise RecsysError(f"{without_secrets(failure, url).rstrip('.')}.")
