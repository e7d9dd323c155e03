"""Reads a list of users to erase. Erasure cannot be undone, so a doubtful file is refused whole."""

import codecs
import csv
import io
import logging
import re

from recsys.errors import InputError
from recsys.importing.tables import plain, table_named

log = logging.getLogger(__name__)

ADVICE = "Give one id a line, or CSV with the heading user_id. Nothing was erased."


def read_user_ids(content: bytes, name: str) -> list[str]:
    """From one id a line, or from CSV with a heading that an import would take for the user."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig").strip(" \r\n")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        rows = [[cell.strip() for cell in row] for row in lines if "".join(row).strip()]
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{name} cannot be read as UTF-8 text: {error}. {ADVICE}") from None
    if "\0" in text or re.match(r'\[|\{\s*"', text):
        raise InputError(f"{name} is neither a plain list nor CSV. {ADVICE}")
    column, width = _user_column(rows[0], name) if rows else None, 1
    if column is None:
        column = 0
    else:
        header = rows.pop(0)
        width = len(header)
        log.info("Reading the ids of %s from under the heading %r.", name, header[column])
    for row in rows:
        if any(row[width:]) or not any(row[column : column + 1]):
            shown = delimiter.join(row)[:80]
            raise InputError(f"{name} has a row with no clear user id: {shown!r}. {ADVICE}")
    return [row[column] for row in rows]


def _user_column(first_row: list[str], name: str) -> int | None:
    """None if the row is not a header. A bare `id` counts only if no heading names the user."""
    headings = [plain(cell) for cell in first_row]
    user = next(column for column in table_named("listens").columns if column.name == "user_id")
    for group in *user.groups, ["userids", "users", "id", "ids"]:
        for column, heading in enumerate(headings):
            if heading in group:
                if "id" in headings and not heading.endswith("id"):
                    raise InputError(
                        f"In {name}, either id or {first_row[column]!r} may be the user. {ADVICE}"
                    )
                return column
    return None
