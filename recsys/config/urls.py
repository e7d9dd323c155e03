"""Database URLs, and keeping their passwords out of everything that is shown or stored."""

import re
from typing import Self

SECRET_KEY = r"\w*(?:pass|pwd|secret|token|odbc)\w*"
_PASSWORD = re.compile(r"(:/+[^:/]*:).*@|^([^:/]*:)(?!/).*@", re.DOTALL)
_SECRET_PARAMETER = re.compile(rf"\b({SECRET_KEY}\s*=).*", re.IGNORECASE | re.DOTALL)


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
