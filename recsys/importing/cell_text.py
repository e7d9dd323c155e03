"""Spells Python values as the text that a clean file would hold."""

from datetime import date
from decimal import Decimal


def cell_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, date):
        return value.isoformat()
    # A larger float has lost digits; its exponent is what tells the checks so.
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, float) and abs(value) >= 1e15:
        return f"{value:.16e}"
    if isinstance(value, Decimal):
        return f"{value.normalize():f}" if len(value.as_tuple().digits) < 28 else f"{value:f}"
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    return str(value)
