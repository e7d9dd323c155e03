"""Database URLs, and keeping their passwords out of everything that is shown or stored."""

import re
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from recsys.errors import InputError

if TYPE_CHECKING:
    import sqlalchemy as sa

_SECRET_KEY = r"\w*(?:pass|pwd|secret|token|odbc)\w*"
_PASSWORD = re.compile(r"(:/+[^:/]*:).*@|^([^:/]*:)(?!/).*@", re.DOTALL)
_SECRET_PARAMETER = re.compile(rf"\b({_SECRET_KEY}\s*=).*", re.IGNORECASE | re.DOTALL)


def mask(text: str) -> str:
    """Text less the passwords of any URL in it. In a malformed URL it hides too much."""
    return _PASSWORD.sub(r"\1\2***@", _SECRET_PARAMETER.sub(_hide_parameter, text))


def _hide_parameter(found: re.Match[str]) -> str:
    # The match may lie inside a password, whose end `_PASSWORD` must still find.
    return f"{found[1]}***{'@***' if '@' in found[0] else ''}"


class Url(str):
    """A URL whose text is masked, so that no dump, log or record can hold its password."""

    secret: str
    """The URL as given."""

    def __new__(cls, given: str = "") -> Self:
        secret = given.secret if isinstance(given, Url) else given.strip()
        url = super().__new__(cls, mask(secret))
        url.secret = secret
        return url


def parse_url(given: "str | sa.URL") -> "sa.URL":
    import sqlalchemy as sa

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


def without_secrets(message: str, url: "sa.URL") -> str:
    """A driver's message, less the password and the secret parameters of its URL."""
    secrets = [str(url.password or "")]
    for key, values in url.normalized_query.items():
        if re.fullmatch(_SECRET_KEY, key, re.IGNORECASE):
            secrets += values
    for secret in filter(None, secrets):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message
